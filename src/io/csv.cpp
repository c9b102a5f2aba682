#include "coppice/io/csv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <tuple>

#include "coppice/core/date.hpp"
#include "coppice/core/error.hpp"
#include "coppice/core/number.hpp"
#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"
#include "io/csv_records.hpp"

namespace coppice {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kNowhere = std::string_view::npos;

using Cells = std::vector<std::string_view>;

std::string heading_of(std::string_view name) {
  std::string heading = lowered(name);
  std::erase_if(heading, [](char c) { return std::string_view(" \t\n_-").find(c) != kNowhere; });
  return heading;
}

/// A guess at how a file is laid out.
struct Layout {
  char delimiter;
  std::uint32_t header_line = 0;
  std::size_t names_found = 0;
  std::size_t rows_that_fit = 0;

  auto merit() const { return std::tie(names_found, rows_that_fit); }
};

/// Judges a delimiter by the first records.
Layout layout_with(char delimiter, std::string_view text, std::span<const std::string> required) {
  constexpr std::size_t kSample = 200;
  std::vector<CsvRecords> rows;
  try {
    for (CsvRecords records(text, delimiter); rows.size() < kSample && records.next();) {
      if (!lowered(records.cells()[0]).starts_with("sep=")) {
        rows.push_back(records);
      }
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): reported if this layout is taken.
  }
  Layout layout{delimiter};
  if (rows.empty()) {
    return layout;
  }
  std::vector<std::size_t> widths(rows.size());
  std::transform(rows.begin(), rows.end(), widths.begin(),
                 [](const CsvRecords& row) { return row.cells().size(); });
  std::sort(widths.begin(), widths.end());
  const auto merit_as_header = [&](const CsvRecords& row) {
    const Cells& cells = row.cells();
    const std::size_t found =
        std::count_if(required.begin(), required.end(), [&](const auto& name) {
          return std::any_of(cells.begin(), cells.end(),
                             [&](std::string_view cell) { return is_same_heading(cell, name); });
        });
    const std::size_t named = cells.size() - std::count(cells.begin(), cells.end(), "");
    return std::tuple(found, named > 1 && !cells[0].starts_with("# "),
                      named > 1 && cells.size() >= widths[widths.size() / 2]);
  };
  const auto header = std::max_element(rows.begin(), rows.end(), [&](const auto& a, const auto& b) {
    return merit_as_header(a) < merit_as_header(b);
  });
  layout.header_line = header->line();
  layout.names_found = std::get<0>(merit_as_header(*header));
  layout.rows_that_fit = std::count_if(header, rows.end(), [&](const CsvRecords& row) {
    return row.fields() > 1 && row.fields() == header->fields();
  });
  return layout;
}

Layout layout_of(std::string_view text, std::span<const std::string> required) {
  const std::string_view hint = text.substr(text.starts_with('"') ? 1 : 0, 5);
  if (hint.size() == 5 && lowered(hint).starts_with("sep=")) {
    return layout_with(hint[4], text, required);
  }
  Layout best = layout_with(';', text, required);
  for (const char delimiter : {'\t', ',', '|'}) {
    const Layout other = layout_with(delimiter, text, required);
    best = other.merit() > best.merit() ? other : best;
  }
  return best;
}

/// Whether it is ASCII without a zero byte.
bool is_plain_text(std::string_view text) {
  unsigned char any = 0;
  for (const unsigned char byte : text) {
    any |= byte | static_cast<unsigned char>(byte - 1);
  }
  return any < 0x80;
}

void check_encoding(const CsvRecords& record) {
  for (const std::string_view cell : record.cells()) {
    if (!is_plain_text(cell) && (cell.find('\0') != kNowhere || valid_utf8(cell) != cell)) {
      throw InputError(in_quotes(cell) + " is not UTF-8 text; save the file as UTF-8",
                       record.line());
    }
  }
}

bool stands_for_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 12> kWords{
      "-", "--", "–", "na", "n/a", "null", "nan", "none", "#n/a", "#div/0!", "#value!", "#ref!"};
  return std::find(kWords.begin(), kWords.end(), lowered(cell)) != kWords.end();
}

/// A number in the usual spelling, if the cell is one with this decimal mark and perhaps thousands.
std::optional<std::string> number_in(std::string_view cell, char decimal) {
  const std::array<std::string_view, 6> separators{
      decimal == '.' ? "," : ".", " ", "'", "’", "\xC2\xA0", "\xE2\x80\xAF"};
  constexpr std::string_view kMinus = "−";
  std::string number = cell.starts_with('-') || cell.starts_with(kMinus) ? "-" : "";
  cell.remove_prefix(cell.starts_with(kMinus) ? kMinus.size()
                                              : number.size() + (cell.starts_with('+') ? 1 : 0));
  const auto take_digits = [&] {
    const std::size_t count = std::min(cell.find_first_not_of(kDigits), cell.size());
    number.append(cell.substr(0, count));
    cell.remove_prefix(count);
    return count;
  };
  const bool may_group = !cell.starts_with('0');
  const std::size_t leading = take_digits();
  const auto* separator = std::find_if(separators.begin(), separators.end(),
                                       [&](auto mark) { return cell.starts_with(mark); });
  while (separator != separators.end() && cell.starts_with(*separator)) {
    cell.remove_prefix(separator->size());
    if (!may_group || leading == 0 || leading > 3 || take_digits() != 3) {
      return std::nullopt;
    }
  }
  if (cell.starts_with(decimal)) {
    cell.remove_prefix(1);
    number += leading == 0 ? "0." : ".";
    if (take_digits() == 0) {
      return std::nullopt;
    }
  }
  const bool may_end = cell.empty() || cell.starts_with('e') || cell.starts_with('E');
  return may_end && parse_real(number.append(cell)) ? std::optional(number) : std::nullopt;
}

/// Whether a number would lose something as a number: a version 1.10, an id 007, a hash 12e34.
bool spelling_matters(std::string_view number) {
  number.remove_prefix(number.starts_with('-') ? 1 : 0);
  const std::size_t point = number.find('.');
  const std::size_t exponent = number.find_first_of("eE");
  if (exponent != kNowhere) {
    return point == kNowhere && exponent > 1;
  }
  if (point == kNowhere) {
    return (number.size() > 1 && number[0] == '0') || !parse_natural(number);
  }
  return (point > 1 && number[0] == '0') || (number.ends_with('0') && !number.ends_with(".0"));
}

Kind kind_of_number(std::string_view number) {
  if (parse_integer(number)) {
    return Kind::integer;
  }
  return parse_natural(number) ? Kind::natural : Kind::real;
}

/// The first entry that is not missing and for which `holds` does; else kNone.
template <class Holds>
Code first_entry(const Column& column, const Holds& holds) {
  for (Code code = 0; code < column.dictionary().size(); ++code) {
    const std::string_view cell = column.dictionary().text(code);
    if (!stands_for_missing(cell) && holds(cell)) {
      return code;
    }
  }
  return kNone;
}

bool reads_as_numbers(const Column& column, char decimal) {
  return first_entry(column, [&](auto cell) { return !number_in(cell, decimal); }) == kNone;
}

/// `convert` gives the text and the kind of each distinct cell that is not missing.
template <class Convert>
Column converted(const Column& column, const Convert& convert) {
  Column result(Type::text, column.size());
  std::vector<Code> codes(column.dictionary().size(), kNone);
  for (Code code = 0; code < codes.size(); ++code) {
    if (!stands_for_missing(column.dictionary().text(code))) {
      const auto [text, kind] = convert(column.dictionary().text(code));
      codes[code] = result.intern(text, kind);
    }
  }
  for (std::size_t index = 0; index < column.count(); ++index) {
    if (const Code code = codes[column.cells()[index].id()]; code != kNone) {
      result.put(column.row_of(index), {code});
    }
  }
  return result;
}

/// A day or a time. One that ends with its year is read in the given order; with points, as in
/// 14.03.2022, the day always comes first.
std::optional<std::int64_t> date_in(std::string_view cell, bool is_day_first) {
  constexpr std::int64_t kDay = 86'400;
  std::optional<Period> date = parse_date(cell);
  const std::size_t first = cell.find_first_not_of(kDigits);
  const std::size_t second = first <= 2 ? cell.find(cell[first], first + 1) : kNowhere;
  const bool has_points = first == 2 && second == 5 && cell[first] == '.';
  if (!date && second != kNowhere && cell.size() >= second + 5 &&
      (has_points || looks_like_date(cell))) {
    std::string_view day = cell.substr(0, first);
    std::string_view month = cell.substr(first + 1, second - first - 1);
    if (!is_day_first && !has_points) {
      std::swap(day, month);
    }
    date = parse_date(fmt::format("{}-{:0>2}-{:0>2}{}", cell.substr(second + 1, 4), month, day,
                                  cell.substr(second + 5)));
  }
  return date && date->end - date->first <= kDay ? std::optional(date->first) : std::nullopt;
}

}  // namespace

bool is_same_heading(std::string_view left, std::string_view right) {
  return heading_of(left) == heading_of(right);
}

/// Gathers a column's cells: as numbers for as long as they are plain ones, or as texts.
class CsvDocument::Collector {
 public:
  explicit Collector(Type type) : cells(type) {}

  void put(std::size_t row, std::string_view cell) {
    if (cells.type() == Type::text) {
      put_text(row, cell);
    } else if (!has_words_ && !put_number(row, cell) && !stands_for_missing(cell)) {
      has_words_ = true;
      if (row == 0) {
        cells = Column(Type::text);
        put_text(row, cell);
      }
    }
  }

  /// Whether it must be read again, as text. `1.234` alone may have a mark for thousands.
  bool is_in_doubt() const {
    return cells.type() != Type::text &&
           (has_words_ || cells.count() == 0 || (has_point_ && !needs_point));
  }

  Column cells;
  bool needs_point = false;

 private:
  void put_text(std::size_t row, std::string_view cell) {
    // Rows mostly repeat the cell above, or go through the cells in the order of their arrival.
    const Dictionary& known = cells.dictionary();
    const auto is = [&](Code code) { return code < known.size() && known.text(code) == cell; };
    latest_ = is(latest_ + 1) ? latest_ + 1 : is(latest_) ? latest_ : cells.intern(cell);
    cells.put(row, {latest_});
  }

  bool put_number(std::size_t row, std::string_view cell) {
    constexpr std::size_t kMostDigits = 18;
    const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
    const std::string_view digits = cell.substr(cell[0] == '-' ? 1 : 0);
    std::uint64_t whole = 0;
    std::size_t count = 0;
    for (; count < digits.size() && is_digit(digits[count]); ++count) {
      whole = 10 * whole + (digits[count] - '0');
    }
    if (count == 0 || count > kMostDigits) {
      return false;
    }
    if (count == digits.size()) {
      const auto value = static_cast<std::int64_t>(cell[0] == '-' ? -whole : whole);
      cells.put(row, cells.type() == Type::real ? Cell::of_real(static_cast<double>(value))
                                                : Cell::of_integer(value));
      return true;
    }
    const bool is_point = digits[count] == '.';
    const std::optional<double> value = parse_real(cell);
    if (!value || (is_point && (count + 1 == digits.size() || !is_digit(digits[count + 1])))) {
      return false;
    }
    has_point_ |= is_point;
    needs_point = needs_point || (is_point && !number_in(cell, ','));
    if (cells.type() != Type::real) {
      cells = Column::of_reals(cells.reals());
    }
    cells.put(row, Cell::of_real(*value));
    return true;
  }

  Code latest_ = kNone;
  bool has_words_ = false;
  bool has_point_ = false;
};

CsvDocument::CsvDocument(std::string_view text, const CsvOptions& options)
    : decimal_(options.decimal) {
  text = without_byte_order_mark(text);
  const Layout layout = layout_of(text, options.required);
  CsvRecords records(text, delimiter_ = layout.delimiter);
  do {
    if (!records.next()) {
      throw InputError("it has no header; its first row should name the columns");
    }
  } while (records.line() < layout.header_line);
  check_encoding(records);
  header_line_ = records.line();
  std::set<std::string_view> seen;
  std::vector<Collector> collectors;
  for (const std::string_view name : records.cells()) {
    if (!name.empty() && !seen.insert(name).second) {
      throw InputError(fmt::format("two columns are called {}", in_quotes(name)), header_line_);
    }
    if (!name.empty()) {
      names_.emplace_back(name);
      const bool is_picked =
          options.may_be_numbers && decimal_ == 0 && options.may_be_numbers(name);
      collectors.emplace_back(is_picked ? Type::integer : Type::text);
    }
  }
  for (const std::string& name : options.required) {
    column(name);
  }

  read_rows(records, text, collectors);
  if (std::any_of(collectors.begin(), collectors.end(), std::mem_fn(&Collector::is_in_doubt))) {
    for (Collector& one : collectors) {
      one = Collector(one.is_in_doubt() || one.cells.type() == Type::text ? Type::text
                                                                          : Type::integer);
    }
    read_rows(records, text, collectors);
  }
  for (Collector& collector : collectors) {
    has_plain_decimals_ |= collector.needs_point;
    columns_.push_back(std::move(collector.cells));
    columns_.back().resize(rows());
  }
}

/// `records` are at the header.
void CsvDocument::read_rows(CsvRecords records, std::string_view text,
                            std::span<Collector> collectors) {
  const Cells header = records.cells();
  const bool is_plain = is_plain_text(text);
  lines_.clear();
  while (records.next()) {
    const Cells& cells = records.cells();
    if (cells == header || cells[0].starts_with("# ") || (cells[0] == "#" && cells.size() == 1)) {
      continue;
    }
    if (!is_plain) {
      check_encoding(records);
    }
    if (cells.size() > header.size()) {
      throw InputError(
          fmt::format("the row has {} cells, but the header on line {} has {}; put "
                      "quotes around a cell that holds a {}",
                      cells.size(), header_line_, header.size(), in_quotes({&delimiter_, 1})),
          records.line());
    }
    if ((rows() + 1) * names_.size() > std::max(kMostCsvCells, text.size())) {
      throw InputError(fmt::format("it has more than the limit of {} cells", kMostCsvCells),
                       records.line());
    }
    for (std::size_t at = 0, named = 0; at < cells.size(); named += header[at++].empty() ? 0 : 1) {
      if (!header[at].empty() && !cells[at].empty()) {
        collectors[named].put(rows(), cells[at]);
      }
    }
    lines_.push_back(records.line());
  }
}

std::optional<std::size_t> CsvDocument::find(std::string_view name) const {
  const auto is_alike = [&](const std::string& other) { return is_same_heading(other, name); };
  auto found = std::find(names_.begin(), names_.end(), name);
  if (found == names_.end() && std::count_if(names_.begin(), names_.end(), is_alike) == 1) {
    found = std::find_if(names_.begin(), names_.end(), is_alike);
  }
  return found != names_.end() ? std::optional(found - names_.begin()) : std::nullopt;
}

std::size_t CsvDocument::column(std::string_view name) const {
  if (const std::optional<std::size_t> found = find(name)) {
    return *found;
  }
  throw InputError(unknown_name("column", name, names_), header_line_);
}

void CsvDocument::fail(std::size_t column, Code entry, const std::string& problem) const {
  const std::span<const Cell> cells = columns_[column].cells();
  const std::size_t index = std::find(cells.begin(), cells.end(), Cell{entry}) - cells.begin();
  throw InputError(fmt::format("in the column {}, {}", in_quotes(names_[column]), problem),
                   line(columns_[column].row_of(index)));
}

/// The decimal mark with which the column reads as numbers; 0 if it is no such column.
char CsvDocument::decimal_of(std::size_t column) const {
  const Column& cells = columns_[column];
  if (decimal_ != 0) {
    return reads_as_numbers(cells, decimal_) ? decimal_ : '\0';
  }
  const auto needs = [](const Column& any, char decimal) {
    return reads_as_numbers(any, decimal) && !reads_as_numbers(any, decimal == '.' ? ',' : '.');
  };
  const auto has = [&](char mark) {
    return first_entry(cells, [&](std::string_view cell) { return cell.find(mark) != kNowhere; });
  };
  const auto file_needs = [&](char decimal) {
    return (decimal == '.' && has_plain_decimals_) ||
           std::any_of(columns_.begin(), columns_.end(), [&](const Column& any) {
             return any.type() == Type::text && needs(any, decimal);
           });
  };
  const auto refuse = [&](Code entry) {
    fail(column, entry,
         in_quotes(cells.dictionary().text(entry)) +
             " is ambiguous, as the decimal mark may be a comma or a point; say which, or write "
             "the numbers with a decimal point and no other mark");
  };
  if (needs(cells, '.')) {
    return '.';
  }
  if (!reads_as_numbers(cells, ',')) {
    return '\0';
  }
  // Between commas, "2,4" may as well be a list.
  if (needs(cells, ',') && has(',') != kNone) {
    if (delimiter_ == ',') {
      refuse(has(','));
    }
    return ',';
  }
  if (needs(cells, ',')) {
    return delimiter_ != ',' && file_needs(',') && !file_needs('.') ? ',' : '\0';
  }
  // What is left reads either way: 12, 1,234 or 1.234.
  if (has(',') != kNone) {
    if (file_needs(',') == file_needs('.') || (file_needs(',') && delimiter_ == ',')) {
      refuse(has(','));
    }
    return file_needs(',') ? ',' : '.';
  }
  if (has('.') != kNone && delimiter_ != ',' && file_needs(',')) {
    refuse(has('.'));
  }
  return '.';
}

Column CsvDocument::values(std::size_t column) const {
  const Column& cells = columns_[column];
  const auto all = [&](const auto& holds) {
    return first_entry(cells, [&](std::string_view cell) { return !holds(cell); }) == kNone;
  };
  if (all([](std::string_view /*cell*/) { return false; })) {
    return cells;
  }
  if (const char decimal = decimal_of(column)) {
    const bool is_plain =
        all([&](std::string_view cell) { return !spelling_matters(*number_in(cell, decimal)); });
    return converted(cells, [&](std::string_view cell) {
      const std::string number = *number_in(cell, decimal);
      return std::pair(number, is_plain ? kind_of_number(number) : Kind::string);
    });
  }
  if (all([](auto cell) { return lowered(cell) == "true" || lowered(cell) == "false"; })) {
    return converted(cells, [](auto cell) { return std::pair(lowered(cell), Kind::boolean); });
  }
  if (!all([](auto cell) { return date_in(cell, true) || looks_like_date(cell); })) {
    return cells;
  }
  const bool is_day_first = all([](auto cell) { return date_in(cell, true); });
  const bool is_month_first = all([](auto cell) { return date_in(cell, false); });
  const Code unclear = first_entry(cells, [](std::string_view cell) {
    return !date_in(cell, true) || date_in(cell, true) != date_in(cell, false);
  });
  if (is_day_first == is_month_first && unclear != kNone) {
    fail(column, unclear, why_not_a_date(cells.dictionary().text(unclear)));
  }
  return converted(cells, [&](std::string_view cell) {
    return std::pair(std::to_string(*date_in(cell, is_day_first)), Kind::date);
  });
}

void CsvDocument::leave_out(std::size_t column, std::string_view word) {
  const Column& cells = columns_[column];
  Column kept(Type::text, cells.size());
  for (std::size_t index = 0; index < cells.count(); ++index) {
    const std::string_view cell = cells.dictionary().text(cells.cells()[index].id());
    if (lowered(cell) != word) {
      kept.put_text(cells.row_of(index), cell);
    }
  }
  columns_[column] = std::move(kept);
}

Buffer<double> CsvDocument::numbers(std::size_t column) const {
  const Column& cells = columns_[column];
  const char decimal = decimal_of(column);
  if (decimal == '\0') {
    const Code wrong = first_entry(
        cells, [&](auto cell) { return !number_in(cell, decimal_ == ',' ? ',' : '.'); });
    fail(column, wrong, in_quotes(cells.dictionary().text(wrong)) + " is not a number");
  }
  return converted(cells,
                   [&](auto cell) { return std::pair(*number_in(cell, decimal), Kind::real); })
      .reals();
}

}  // namespace coppice
