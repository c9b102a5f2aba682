// A table from a home-made timer: a column `path`, columns of numbers, which are metrics, and
// columns of metadata.

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "coppice/core/error.hpp"
#include "coppice/io/csv.hpp"
#include "coppice/io/file.hpp"
#include "coppice/model/units.hpp"
#include "formats/plain_reader.hpp"
#include "formats/sheet.hpp"
#include "formats/stacks.hpp"

namespace coppice {
namespace {

constexpr std::string_view kMetadataPrefix = "meta:";
constexpr std::size_t kNowhere = std::string_view::npos;

/// Takes off the apostrophe that keeps a spreadsheet from evaluating text.
std::string_view unguarded(std::string_view text) {
  const bool is_guarded = text.size() > 1 && text[0] == '\'' && text.find_first_of("=+-@", 1) == 1;
  return text.substr(is_guarded ? 1 : 0);
}

bool is_known_unit(std::string_view spelling) {
  const std::string base = parse_unit(spelling).base;
  return base == "sec" || base == "byte";
}

/// Whether a cell is like `2.5 ms` or `60%`.
bool is_quantity(std::string_view cell) {
  const std::size_t digits = cell.find_first_not_of("0123456789.,");
  return digits > 0 && digits != kNowhere &&
         (trimmed(cell.substr(digits)) == "%" || is_known_unit(cell.substr(digits)));
}

/// A heading may end in a unit: any in brackets, or a known one in parentheses.
Metric metric_headed(std::string_view heading) {
  for (const std::string_view axis : kAxisNames) {
    if (is_same_heading(heading, axis)) {
      return metric_called(axis);
    }
  }
  const bool has_brackets = heading.ends_with(']');
  const std::size_t open = heading.rfind(has_brackets ? '[' : '(');
  if (open != kNowhere && open > 0 && (has_brackets || heading.ends_with(')'))) {
    const std::string_view unit = heading.substr(open + 1, heading.size() - open - 2);
    // In `Calls/rank (min)` it is no minute.
    if (has_brackets ? heading[open - 1] == ' ' || is_known_unit(unit)
                     : unit != "min" && is_known_unit(unit)) {
      return metric_called(trimmed(heading.substr(0, open)), unit == "no unit" ? "" : unit);
    }
  }
  return metric_called(heading);
}

bool is_metadata(std::string_view name) {
  return lowered(unguarded(name)).starts_with(kMetadataPrefix);
}

/// A date is metadata even as a number, which a spreadsheet may have made of it.
bool is_date(std::string_view name) {
  return is_same_heading(name, "date") || is_same_heading(name, "launchdate");
}

bool may_be_numbers(std::string_view name) {
  return !is_same_heading(name, "path") && !is_same_heading(name, "profile") &&
         !is_metadata(name) && !is_date(name);
}

/// A column, read from top to bottom.
class Cursor {
 public:
  /// The column must last.
  explicit Cursor(const Column& cells) : cells_(&cells) {}

  /// Null for an empty cell.
  const Cell* cell_at(Row row) {
    while (next_ < cells_->count() && cells_->row_of(next_) < row) {
      ++next_;
    }
    const bool is_there = next_ < cells_->count() && cells_->row_of(next_) == row;
    return is_there ? &cells_->cells()[next_++] : nullptr;
  }
  Type type() const { return cells_->type(); }

  /// For a column of text; kNone for an empty cell.
  Code at(Row row) {
    const Cell* cell = cell_at(row);
    return cell != nullptr ? cell->id() : kNone;
  }
  const Dictionary& entries() const { return cells_->dictionary(); }

 private:
  const Column* cells_;
  std::size_t next_ = 0;
};

class Timings {
 public:
  explicit Timings(std::string_view text)
      : document_(text, {.required = {"path"}, .may_be_numbers = may_be_numbers}) {
    if (document_.has_cut_row()) {
      throw InputError("the last row lacks cells and its line end; is the file cut short?",
                       document_.line(document_.rows() - 1));
    }
    const std::size_t path = document_.column("path");
    const std::optional<std::size_t> profile = document_.find("profile");
    if (profile) {
      labels_.push_back({"csv.profile", Cursor(document_.texts(*profile))});
    }
    for (std::size_t column = 0; column < document_.names().size(); ++column) {
      if (column != path && column != profile) {
        add_column(column);
      }
    }
    telling_labels_ = profile ? 1 : labels_.size();
    if (document_.texts(path).count() == 0) {
      throw InputError("no row has a path", document_.rows() > 0 ? document_.line(0) : 1);
    }
    if (!has_metric_) {
      throw InputError("it has no metric: no column but rank, thread and step holds numbers",
                       document_.line(0));
    }
  }

  void read(ProfileDraft& draft, const Origin& origin) {
    Cursor paths(document_.texts(document_.column("path")));
    Stacks stacks;
    std::vector<NodeId> nodes;
    std::vector<Row> stack_of(paths.entries().size());
    std::vector<Row> pathless;  // For each profile its first row, until one has a path.
    Row row = 0;
    try {
      for (Code path = 0; path < stack_of.size(); ++path) {
        stack_of[path] = stacks.add(unguarded(paths.entries().text(path)), " > ");
      }
      nodes = stacks.nodes(draft);
      sheet_.reserve(document_.rows(), values_);
      for (; row < document_.rows(); ++row) {
        bool has_number = false;
        for (std::uint32_t column = 0; column < numbers_.size(); ++column) {
          auto& [cells, entries] = numbers_[column];
          if (const Cell* cell = cells.cell_at(row)) {
            sheet_.put(column, entries.empty() ? Number{cells.type(), *cell} : entries[cell->id()]);
            has_number = true;
          }
        }
        const Code path = paths.at(row);
        if (has_number) {
          const std::uint32_t profile = profile_of(row);
          sheet_.end_row(path == kNone ? kNone : nodes[stack_of[path]], profile);
          pathless.resize(profiles_.size(), row);
          pathless[profile] = path == kNone ? pathless[profile] : kNone;
        }
      }
      if (pathless.size() > 1 && std::ranges::min(pathless) != kNone) {
        row = std::ranges::min(pathless);
        throw InputError(
            "no row of this run has a path; if this is a total or a remark, remove it");
      }
    } catch (const InputError& error) {
      throw InputError(error.what(), document_.line(row));
    }
    std::vector<std::vector<Sheet::Fact>> metadata(profiles_.size());
    for (std::size_t at = 0; at < codes_.size(); ++at) {
      const auto& [key, cells] = labels_[at % labels_.size()];
      if (const Code code = codes_[at]; code != kNone) {
        metadata[at / labels_.size()].push_back(
            {key,
             {std::string(unguarded(cells.entries().text(code))), cells.entries().kind(code)}});
      }
    }
    sheet_.finish_each(draft, origin, metadata);
  }

 private:
  struct Label {
    std::string key;
    Cursor cells;
  };
  struct Numbers {
    Cursor cells;
    std::vector<Number> entries;  // For a column of text, what each code stands for.
  };

  void add_column(std::size_t column) {
    const std::string_view heading = unguarded(document_.names()[column]);
    if (const Column* plain = document_.plain_numbers(column)) {
      add_numbers(heading, *plain, {});
      return;
    }
    const Column& values = converted_.emplace_back(document_.values(column));
    if (is_metadata(document_.names()[column])) {
      labels_.push_back(
          {std::string(trimmed(heading.substr(kMetadataPrefix.size()))), Cursor(values)});
      return;
    }
    if (is_date(heading) && values.count() > 0) {
      labels_.push_back({std::string(heading), Cursor(values)});
      return;
    }
    std::vector<Number> numbers;
    const Dictionary& entries = values.dictionary();
    Code wrong = kNone;
    for (Code code = 0; code < entries.size(); ++code) {
      const auto number =
          entries.kind(code) == Kind::date ? std::nullopt : parse_number(entries.text(code));
      if (number) {
        numbers.push_back(*number);
      } else {
        wrong = std::min(wrong, code);
      }
    }
    if (numbers.empty() && (wrong == kNone || !is_quantity(entries.text(wrong)))) {
      if (wrong == kNone) {
        return;
      }
      labels_.push_back({std::string(heading), Cursor(values)});
      return;
    }
    if (wrong != kNone) {
      const std::span<const Cell> cells = values.cells();
      const std::size_t index = std::find(cells.begin(), cells.end(), Cell{wrong}) - cells.begin();
      throw InputError(fmt::format("in the column {}, {} is not a number; a unit goes in the "
                                   "heading, in brackets; if the column is "
                                   "metadata, call it {}",
                                   in_quotes(heading), in_quotes(entries.text(wrong)),
                                   in_quotes(std::string(kMetadataPrefix).append(heading))),
                       document_.line(values.row_of(index)));
    }
    add_numbers(heading, values, std::move(numbers));
  }

  void add_numbers(std::string_view heading, const Column& cells, std::vector<Number> entries) {
    const auto tells_of_extremes = [](std::string_view name) {
      return name.ends_with("(max)") || name.ends_with("(avg)");
    };
    if (lowered(heading).ends_with("(min)") && heading.find('/') == kNowhere &&
        std::ranges::none_of(document_.names(), tells_of_extremes)) {
      throw InputError(
          fmt::format("in the heading {}, (min) may mean minutes or a minimum; end it "
                      "in [min], or start it with Min",
                      in_quotes(heading)));
    }
    const Metric metric = metric_headed(heading);
    sheet_.add_column(metric, Sheet::Labels::none);
    has_metric_ |= !Sheet::axis_called(metric.name);
    numbers_.push_back({Cursor(cells), std::move(entries)});
    values_ += cells.count();
  }

  std::uint32_t profile_of(Row row) {
    row_codes_.clear();
    for (Label& label : labels_) {
      row_codes_.push_back(label.cells.at(row));
      // Else a total or a remark would quietly make a profile of its own.
      if (row_codes_.back() == kNone && row_codes_.size() <= telling_labels_) {
        throw InputError(fmt::format(
            "the row has no {}, which tells the runs apart; fill it in, remove the row, or name "
            "every row's run in a column 'profile'",
            in_quotes(label.key)));
      }
    }
    if (latest_ != kNone && row_codes_ == earlier_codes_) {
      return latest_;
    }
    earlier_codes_ = row_codes_;
    const Code profile = profiles_.intern(
        {reinterpret_cast<const char*>(row_codes_.data()), telling_labels_ * sizeof(Code)});
    codes_.resize(profiles_.size() * labels_.size(), kNone);
    for (std::size_t label = 0; label < labels_.size(); ++label) {
      Code& known = codes_[profile * labels_.size() + label];
      if (known != kNone && row_codes_[label] != kNone && known != row_codes_[label]) {
        throw InputError(fmt::format("the metadata {} differs from an earlier row of this profile",
                                     in_quotes(labels_[label].key)));
      }
      known = std::min(known, row_codes_[label]);
    }
    return latest_ = profile;
  }

  CsvDocument document_;
  std::deque<Column> converted_;
  Sheet sheet_;
  std::size_t values_ = 0;
  std::vector<Numbers> numbers_;  // One for each column of the sheet.
  bool has_metric_ = false;
  std::vector<Label> labels_;
  std::size_t telling_labels_ = 0;  // So many of the first tell the profiles apart.
  Dictionary profiles_;
  std::vector<Code> codes_;  // For each profile and label.
  std::vector<Code> row_codes_;
  std::vector<Code> earlier_codes_;  // Of the row before, which is of the profile `latest_`.
  Code latest_ = kNone;
};

void read(ProfileDraft& draft, std::string_view bytes, const Origin& origin) {
  Timings(bytes).read(draft, origin);
}

/// Whether one of the first lines has the cell `path` and another.
bool recognises(std::string_view head) {
  constexpr std::size_t kSearched = 16384;
  constexpr std::string_view kDelimiters = ",;\t|";
  const std::string text =
      "\n" + lowered(without_byte_order_mark(head).substr(0, kSearched)) + "\n";
  for (std::size_t at = 0; (at = text.find("path", at + 1)) != kNowhere;) {
    const char before = text[text.find_last_not_of(" \"\xC2\xA0", at - 1)];
    const char after = text[text.find_first_not_of(" \"\xC2\xA0", at + 4)];
    const bool has_left = kDelimiters.find(before) != kNowhere;
    const bool has_right = kDelimiters.find(after) != kNowhere;
    if ((has_left || has_right) && (has_left || before == '\n' || before == '\r') &&
        (has_right || after == '\n' || after == '\r')) {
      return text.find('\0') > at;
    }
  }
  return false;
}

}  // namespace

Format plain_csv_format() {
  return {.name = "csv",
          .recognises = recognises,
          .make_reader = plain_reader<read>,
          .only_if_asked = true,
          .limit_in_gib = 4};
}

}  // namespace coppice
