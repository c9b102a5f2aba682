#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/ingest/input.hpp"
#include "coppice/io/csv.hpp"
#include "coppice/io/file.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/steps/grouping.hpp"
#include "coppice/steps/op.hpp"

namespace coppice {
namespace {

/// What a step takes from its file.
struct Sheet {
  std::string file;
  std::uint64_t hash;
  CsvDocument csv;
  Table keys;  // To attach.

  bool agree(Row one, Row other) const {
    return std::all_of(keys.columns.begin(), keys.columns.end(), [&](const TableColumn& key) {
      return key.values.at(one) == key.values.at(other);
    });
  }
};

/// Rows that name the same profiles share a label.
struct Labels {
  Buffer<std::uint32_t> of_row;  // kNone where a row names nothing.
  std::vector<std::pair<ProfileId, std::uint32_t>> of_profile;
  std::size_t count = 0;
};

template <class Read>
auto reading(const Options& options, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    const std::string cause = error.what();
    const bool is_ambiguous = cause.find("ambiguous") != std::string::npos;
    options.fail("file", Rejection{options.path("file"), error.line(), cause}.message() +
                             (is_ambiguous ? " (see the keys 'decimal' and 'text')" : ""));
  }
}

Sheet read_sheet(const Options& options) {
  const std::vector<std::string> matched = options.texts(options.one_of({"on", "path"}));
  const std::string text = read_text(options.path("file"), kLongestCsv);
  Sheet sheet{options.path("file"), hash_bytes(text),
              CsvDocument(text, {matched, "\0.,"[options.choice("decimal", {"auto", ".", ","})]})};
  const CsvDocument& csv = sheet.csv;
  const auto columns_of = [&](const std::vector<std::string>& names) {
    Mask is_named(csv.names().size());
    for (const std::string& name : names) {
      is_named[csv.column(name)] = 1;
    }
    return is_named;
  };
  const Mask is_matched = columns_of(matched);
  const Mask is_text = columns_of(options.texts("text"));
  for (const std::string& key : options.has("keys") ? options.texts("keys") : csv.names()) {
    const std::size_t column = csv.column(key);
    if (options.has("keys") || is_matched[column] == 0) {
      sheet.keys.add({.name = key}, is_text[column] != 0 ? csv.texts(column) : csv.values(column));
    }
  }
  if (matched.empty() || sheet.keys.columns.empty() || csv.rows() == 0) {
    throw InputError("it needs rows, a column to match on and a column to attach");
  }
  return sheet;
}

/// The key that a heading means: its namesake, or the only one that is spelt alike.
std::string key_for(const Ensemble& ensemble, const std::string& heading) {
  std::vector<std::string> alike = ensemble.metadata.names();
  std::erase_if(alike, [&](const std::string& key) { return !is_same_heading(key, heading); });
  return alike.size() == 1 ? alike[0] : heading;
}

/// The cells of a column, in the form in which the profiles have the key.
Column comparable(const Workspace& workspace, const Column& key, const CsvDocument& csv,
                  std::size_t column) {
  if (workspace.ranks().any(std::any_of(key.cells().begin(), key.cells().end(), [&](Cell cell) {
        const Kind kind = key.dictionary().kind(cell.id());
        return kind == Kind::string || kind == Kind::list;
      }))) {
    return csv.texts(column);
  }
  const Column values = csv.values(column);
  Column declared(Type::text, values.size());
  for (std::size_t index = 0; index < values.count(); ++index) {
    const std::string text = values.text_of(values.cells()[index]);
    declared.put_text(values.row_of(index), text, parse_natural(text) ? Kind::natural : Kind::real);
  }
  return declared;
}

Labels by_keys(const Options& options, const Workspace& workspace, const CsvDocument& csv) {
  const Ensemble& ensemble = workspace.ensemble;
  std::vector<TableColumn> both;
  Mask is_whole(csv.rows(), 1);
  for (const std::string& name : options.texts("on")) {
    const Column& key = options.blaming(
        "on", [&]() -> const Column& { return metadata_named(ensemble, key_for(ensemble, name)); });
    Column cells = comparable(workspace, key, csv, csv.column(name));
    const Mask has_value = rows_with_values(cells);
    std::transform(is_whole.begin(), is_whole.end(), has_value.begin(), is_whole.begin(),
                   std::bit_and<>());
    append(cells, key);
    both.push_back({{.name = name}, std::move(cells)});
  }
  const Grouping groups = group_rows({}, csv.rows() + ensemble.profiles(), both);
  Labels labels{.count = groups.size()};
  for (Row row = 0; row < csv.rows(); ++row) {
    labels.of_row.push_back(is_whole[row] != 0 ? groups.group_of[row] : kNone);
  }
  for (ProfileId profile = 0; profile < ensemble.profiles(); ++profile) {
    labels.of_profile.emplace_back(profile, groups.group_of[csv.rows() + profile]);
  }
  return labels;
}

/// A path without what leads to it from the file's folder, and with slashes.
std::string trailing_part(std::string path) {
  std::replace(path.begin(), path.end(), '\\', '/');
  std::string_view rest = path;
  while (rest.starts_with("./") || rest.starts_with("../") || rest.starts_with('/')) {
    rest.remove_prefix(rest.find('/') + 1);
  }
  return std::string(rest);
}

Labels by_path(const Ensemble& ensemble, const Column& cells) {
  Dictionary endings;
  Labels labels{.of_row = Buffer<std::uint32_t>(cells.size(), kNone)};
  std::size_t longest = 0;
  for (std::size_t index = 0; index < cells.count(); ++index) {
    const std::string ending = trailing_part(cells.text_of(cells.cells()[index]));
    labels.of_row[cells.row_of(index)] = endings.intern(ending);
    longest = std::max(longest, ending.size());
  }
  labels.count = endings.size();
  for (ProfileId profile = 0; profile < ensemble.profiles(); ++profile) {
    const std::string path = display_name(origin_at(ensemble.origins, profile));
    for (std::size_t at = path.size() - std::min(path.size(), longest); at < path.size(); ++at) {
      const bool starts_name = at == 0 || path[at - 1] == '/';
      const Code label = starts_name ? endings.find(std::string_view(path).substr(at)) : kNone;
      if (label != kNone) {
        labels.of_profile.emplace_back(profile, label);
      }
    }
  }
  return labels;
}

struct Matches {
  Buffer<Row> row_of;                   // For each of this rank's profiles; else kNone.
  std::vector<std::uint64_t> profiles;  // How many each row matches on all ranks.
  Mask is_repeat;                       // Rows that match the profile of another, and agree.
};

Matches match(const Workspace& workspace, const Sheet& sheet, const Labels& labels) {
  const std::size_t rows = sheet.csv.rows();
  Buffer<Row> first(labels.count, kNone);
  Buffer<Row> dissenter(labels.count, kNone);
  for (Row row = 0; row < rows; ++row) {
    if (const std::uint32_t label = labels.of_row[row]; label != kNone && first[label] == kNone) {
      first[label] = row;
    } else if (label != kNone && !sheet.agree(first[label], row)) {
      dissenter[label] = row;
    }
  }
  Matches matches{Buffer<Row>(workspace.ensemble.profiles(), kNone),
                  std::vector<std::uint64_t>(rows), Mask(rows)};
  workspace.ranks().together([&] {
    for (const auto& [profile, label] : labels.of_profile) {
      if (first[label] == kNone) {
        continue;
      }
      Row& row = matches.row_of[profile];
      row = row == kNone ? first[label] : row;
      const bool is_second = row != first[label];
      const Row other =
          is_second && !sheet.agree(row, first[label]) ? first[label] : dissenter[label];
      if (other != kNone) {
        throw UsageError(fmt::format(
            "{}: lines {} and {} both match {}, and differ; remove one, or match on more",
            printable(sheet.file), sheet.csv.line(std::min(row, other)),
            sheet.csv.line(std::max(row, other)),
            printable(display_name(origin_at(workspace.ensemble.origins, profile)))));
      }
      matches.is_repeat[first[label]] |= is_second ? 1 : 0;
      ++matches.profiles[first[label]];
    }
  });
  workspace.ranks().sum(matches.profiles);
  workspace.ranks().bitwise_or(matches.is_repeat);
  for (Row row = 0; row < rows; ++row) {
    if (const std::uint32_t label = labels.of_row[row]; label != kNone && first[label] != row) {
      matches.profiles[row] = matches.profiles[first[label]];
      matches.is_repeat[row] = matches.profiles[row] > 0 ? 1 : 0;
    }
  }
  return matches;
}

void report(const Options& options, const Workspace& workspace, const Sheet& sheet,
            const Matches& matches) {
  const bool is_strict = options.flag("strict");
  const auto tell = [&](const std::string& finding) {
    if (is_strict) {
      options.fail("strict", printable(sheet.file) + ": " + finding);
    } else if (workspace.ranks().is_root()) {
      log_warning(printable(sheet.file) + ": " + finding);
    }
  };
  const auto tell_rows = [&](std::string_view what, const auto& holds) {
    constexpr std::size_t kMostListed = 10;
    std::vector<std::uint64_t> lines;
    for (Row row = 0; row < sheet.csv.rows(); ++row) {
      if (holds(row)) {
        lines.push_back(sheet.csv.line(row));
      }
    }
    if (!lines.empty()) {
      tell(fmt::format("{} {}: line {}{}", counted(lines.size(), "row"), what,
                       fmt::join(std::span(lines).first(std::min(lines.size(), kMostListed)), ", "),
                       lines.size() > kMostListed ? ", ..." : ""));
    }
  };
  const std::uint64_t left_out =
      workspace.ranks().sum(std::count(matches.row_of.begin(), matches.row_of.end(), kNone));
  if (left_out == workspace.ensemble.all_profiles) {
    options.fail("file", fmt::format("no row of {} matches a profile; `coppice table --name "
                                     "metadata` shows their paths and keys",
                                     printable(sheet.file)));
  }
  tell_rows("matched no profile", [&](Row row) { return matches.profiles[row] == 0; });
  tell_rows("repeated another", [&](Row row) { return matches.is_repeat[row] != 0; });
  if (options.has("path")) {
    tell_rows("matched several files", [&](Row row) { return matches.profiles[row] > 1; });
  }
  if (left_out > 0) {
    tell(fmt::format("no row matched {} of {}", left_out,
                     counted(workspace.ensemble.all_profiles, "profile")));
  }
}

void attach(const Options& options, const Sheet& sheet, Workspace& workspace) {
  const Ensemble& ensemble = workspace.ensemble;
  if (workspace.ranks().any(workspace.ranks().all_gather(sheet.hash)[0] != sheet.hash)) {
    options.fail("file", printable(sheet.file) + " is not the same file on every rank");
  }
  const Labels labels = reading(options, [&] {
    return options.has("on")
               ? by_keys(options, workspace, sheet.csv)
               : by_path(ensemble, sheet.csv.texts(sheet.csv.column(options.text("path"))));
  });
  const Matches matches = match(workspace, sheet, labels);
  report(options, workspace, sheet, matches);
  for (const auto& [field, values] : sheet.keys.columns) {
    overlay_metadata(workspace, field.name, gather(values, matches.row_of));
  }
}

Work prepare(const Options& options) {
  const auto sheet =
      std::make_shared<const Sheet>(reading(options, [&] { return read_sheet(options); }));
  return [options, sheet](Workspace& workspace) { attach(options, *sheet, workspace); };
}

}  // namespace

Op attach_metadata_op() {
  return {
      .name = "attach_metadata",
      .summary = "set metadata keys from the columns of a CSV file",
      .effect = Op::Effect::ensemble,
      .options =
          {{"file", Option::Form::text, Option::kRequired, "the CSV file"},
           {"on", Option::Form::texts, "", "columns that are metadata keys, to match on"},
           {"path", Option::Form::text, "",
            "instead, the column that holds each profile's file name or the end of its path"},
           {"keys", Option::Form::texts, "",
            "the columns to attach, under these spellings; all others unless this is given"},
           {"text", Option::Form::texts, "", "columns to keep as typed, whatever they look like"},
           {"decimal", Option::Form::text, "auto", "the decimal mark: \".\" or \",\""},
           {"strict", Option::Form::flag, "false", "fail on all that would give a warning"}},
      .details =
          "Rows that match nothing, repeated rows and profiles without a row give a warning; two "
          "rows that match one profile and differ are an error. A cell replaces the profile's own "
          "value unless it is empty. Headings match whatever their case, blanks, '_' and '-'.",
      .example = R"(file = "clusters.csv"
on = ["cluster"])",
      .prepare = prepare,
  };
}

}  // namespace coppice
