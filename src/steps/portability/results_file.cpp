#include "steps/portability/results_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/text.hpp"
#include "coppice/ingest/input.hpp"
#include "coppice/io/csv.hpp"
#include "coppice/io/file.hpp"

namespace coppice {
namespace {

/// Which of the projections the headings of a wide table are; none for a long one.
std::optional<std::size_t> wide_projection(const Options& options) {
  return options.has("wide")
             ? std::optional(1 + options.choice("wide", {"application", "platform"}))
             : std::nullopt;
}

CsvDocument document_of(const Options& options) {
  CsvOptions reading{.decimal = "\0.,"[options.choice("decimal", {"auto", ".", ","})]};
  std::string text = read_text(options.path("file"), kLongestCsv);
  // The fence that closes a table pasted from a page.
  if (const std::string_view rest = trimmed(text); rest.ends_with("\n```")) {
    text.resize(text.rfind("```"));
  }
  if (options.has("wide")) {
    return CsvDocument(text, reading);
  }
  reading.required = options.texts("application");
  reading.required.push_back(options.has("fom") ? options.text("fom") : "fom");
  try {
    return CsvDocument(text, reading);
  } catch (const InputError& error) {
    const bool may_be_wide = !options.has("fom") && !options.has("application");
    throw InputError(
        std::string(error.what()) +
            (may_be_wide ? " (name the columns with 'application', 'platform' and 'fom', or "
                           "set 'wide' if each application has a column)"
                         : ""),
        error.line());
  }
}

/// The cells with plain blanks for no-break ones. A slip of the hand would make a platform that
/// all other applications lack, so names may not differ in case alone.
Column names_in(const CsvDocument& csv, std::size_t column) {
  const Column& cells = csv.texts(column);
  Column names(Type::text, cells.size());
  std::map<std::string, std::string> spellings;
  for (std::size_t index = 0; index < cells.count(); ++index) {
    std::string name = cells.text_of(cells.cells()[index]);
    for (std::size_t at = 0; (at = name.find("\xC2\xA0", at)) != std::string::npos;) {
      name.replace(at, 2, " ");
    }
    const std::string& first = spellings.try_emplace(lowered(name), name).first->second;
    if (first != name) {
      throw InputError(fmt::format("{} and {} differ only in case; spell them alike",
                                   in_quotes(first), in_quotes(name)),
                       csv.line(cells.row_of(index)));
    }
    names.put_text(cells.row_of(index), name);
  }
  return names;
}

/// Whether the column has words, as names and remarks do, and no cell that starts as a number.
bool holds_words(const CsvDocument& csv, std::size_t column) {
  const Dictionary& cells = csv.texts(column).dictionary();
  bool has_word = false;
  for (Code code = 0; code < cells.size(); ++code) {
    const std::string cell = lowered(cells.text(code));
    if (cell.find_first_of("0123456789") <= cell.find_first_not_of("+-.,~<> ") && cell != "-") {
      return false;
    }
    has_word |= cell != "x" && cell != "-" && cell != "n/a";
  }
  return has_word;
}

std::array<std::vector<std::size_t>, 3> key_columns(const Options& options,
                                                    const CsvDocument& csv) {
  const std::optional<std::size_t> wide = wide_projection(options);
  std::array<std::vector<std::size_t>, 3> columns;
  for (std::size_t projection = 0; projection < 3; ++projection) {
    const std::string_view option = kProjections[projection];
    if (projection == wide) {
      continue;
    }
    if (options.has(option) || (projection > 0 && !wide)) {
      for (const std::string& name : options.texts(option)) {
        columns[projection].push_back(csv.column(name));
      }
    } else if (const auto own = csv.find(option)) {
      columns[projection].push_back(*own);
    } else if (projection > 0) {
      std::size_t first = 0;
      while (first < csv.names().size() &&
             (!holds_words(csv, first) || std::ranges::count(columns[0], first) > 0)) {
        ++first;
      }
      if (first == csv.names().size()) {
        throw InputError(fmt::format("no column holds names; say which does with '{}'", option));
      }
      columns[projection].push_back(first);
    }
  }
  return columns;
}

/// In a wide table, they would pass for one more platform or application.
void refuse_totals(const Column& names) {
  for (const Cell cell : names.cells()) {
    const std::string name = lowered(names.text_of(cell));
    if (name == "total" || name == "average" || name == "mean") {
      throw InputError(in_quotes(names.text_of(cell)) +
                       " looks like a summary of the others; remove or rename it");
    }
  }
}

void read(ResultsFile& results, const Options& options) {
  CsvDocument csv = document_of(options);
  if (csv.rows() == 0 || csv.names().size() < 2) {
    throw InputError("the table has no results");
  }
  const std::optional<std::size_t> wide = wide_projection(options);
  const auto keys = key_columns(options, csv);
  Mask is_taken(csv.names().size());
  for (const std::vector<std::size_t>& columns : keys) {
    for (const std::size_t column : columns) {
      is_taken[column] = 1;
    }
  }
  const auto take = [&](const std::string& name) {
    const auto column = name.empty() ? std::nullopt : std::optional(csv.column(name));
    if (column) {
      is_taken[*column] = 1;
    }
    return column;
  };
  const auto peak = take(peak_key_of(options));
  const auto date = take(options.text("date"));
  const auto coverage = take(options.has("coverage") ? options.text("coverage_key") : "");

  Buffer<Row> row_of;  // Of each record.
  Column headings(Type::text);
  const bool may_be_zero = merits_are_shares(options);
  for (std::size_t column = 0; column < is_taken.size(); ++column) {
    if (wide ? is_taken[column] != 0 || holds_words(csv, column)
             : column != csv.column(options.has("fom") ? options.text("fom") : "fom")) {
      continue;
    }
    csv.leave_out(column, "x");
    const Buffer<double> merits = csv.numbers(column);
    for (Row row = 0; row < csv.rows(); ++row) {
      if (merits[row] < 0 || (merits[row] == 0 && !may_be_zero) || std::isinf(merits[row])) {
        throw InputError(fmt::format("the figure of merit in the column {} is {}; it must be above "
                                     "0. Leave the cell empty if there is no result",
                                     in_quotes(csv.names()[column]), merits[row]),
                         csv.line(row));
      }
      row_of.push_back(row);
      headings.push_text(csv.names()[column]);
      results.merits.push_back(merits[row]);
    }
  }
  if (row_of.empty()) {
    throw InputError("the table has no column of results");
  }

  Records& records = results.records;
  records.size = row_of.size();
  for (std::size_t projection = 0; projection < 3; ++projection) {
    for (const std::size_t column : keys[projection]) {
      records.projections[projection].push_back(gather(names_in(csv, column), row_of));
    }
    // A problem may have no name, but not just in some rows.
    for (Row row = 0; row < csv.rows(); ++row) {
      if (!keys[projection].empty() && std::ranges::none_of(keys[projection], [&](auto key) {
            return csv.texts(key).at(row).has_value();
          })) {
        throw InputError(fmt::format("this row names no {}", kProjections[projection]),
                         csv.line(row));
      }
    }
  }
  if (wide) {
    records.projections[*wide].push_back(headings);
    refuse_totals(headings);
    refuse_totals(records.projections[3 - *wide][0]);
  }
  if (peak) {
    csv.numbers(*peak);
    records.peak = gather(csv.values(*peak), row_of);
  }
  if (coverage) {
    records.coverage_key = gather(csv.texts(*coverage), row_of);
  }
  const Buffer<double> dates = date ? csv.values(*date).reals() : Buffer<double>();
  for (std::size_t record = 0; date && record < records.size; ++record) {
    if (std::isnan(dates[row_of[record]]) && !std::isnan(results.merits[record])) {
      throw InputError("this result has no date", csv.line(row_of[record]));
    }
    results.dates.push_back(dates[row_of[record]]);
  }
}

}  // namespace

ResultsFile::ResultsFile(const Options& options) {
  try {
    read(*this, options);
  } catch (const InputError& error) {
    options.fail("file", Rejection{options.path("file"), error.line(), error.what()}.message());
  }
}

}  // namespace coppice
