#include "coppice/io/csv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "coppice/core/error.hpp"
#include "coppice/core/number.hpp"
#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"
#include "io/csv_records.hpp"
#include "io/spelled_cells.hpp"

namespace coppice {
namespace {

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
  std::size_t short_rows = 0;
  bool is_short = false;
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
    is_short = records.fields() < header.size();
    short_rows += is_short ? 1 : 0;
  }
  has_cut_row_ =
      is_short && short_rows == 1 && rows() > 1 && !text.ends_with('\n') && !text.ends_with('\r');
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

}  // namespace coppice
