#pragma once

// Tables as people type them and spreadsheets save them.

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/core/column.hpp"

namespace coppice {

/// The longest CSV document that every rank reads, in bytes, and the most cells of a table that has
/// fewer bytes than cells.
inline constexpr std::size_t kLongestCsv = std::size_t{256} << 20U;
inline constexpr std::size_t kMostCsvCells = 50'000'000;

struct CsvOptions {
  /// The header is the first row with all these names. Without any, it is the first row that is as
  /// wide as the table.
  std::vector<std::string> required;
  /// '.' or ','; 0 takes it from the file, where `1,234` can be an error.
  char decimal = 0;
  /// Picks the columns, by name, that are wanted only as `plain_numbers` if they are such.
  std::function<bool(std::string_view)> may_be_numbers;
};

/// Whether two names agree but for case, blanks, `_` and `-`.
bool is_same_heading(std::string_view left, std::string_view right);

class CsvRecords;

/// Named columns of cells, without blanks at their ends.
///
/// The delimiter is a comma, semicolon, tab or bar, or what a first line `sep=` says. Titles above
/// the header, repeats of the header, blank rows, `#` comments and unnamed columns are passed over.
/// Every error is an InputError with its line. Not thread-safe.
class CsvDocument {
 public:
  /// `text` is UTF-8, as `read_text(path, kLongestCsv)` gives it.
  explicit CsvDocument(std::string_view text, const CsvOptions& options = {});

  const std::vector<std::string>& names() const { return names_; }
  std::size_t rows() const { return lines_.size(); }
  /// Where a row starts in the file, counted from 1.
  std::uint64_t line(std::size_t row) const { return lines_[row]; }
  /// Whether the last row alone lacks cells, and its line end too.
  bool has_cut_row() const { return has_cut_row_; }

  /// The column with this name or, failing that, the only one with the same heading.
  std::optional<std::size_t> find(std::string_view name) const;
  /// As `find`, but throws with the nearest match.
  std::size_t column(std::string_view name) const;

  /// If `may_be_numbers` holds and its cells are all like `12`, `-0.5` or `N/A`, their values. Its
  /// texts are then not kept, which is far quicker. Else null.
  const Column* plain_numbers(std::size_t column) const {
    return columns_[column].type() != Type::text ? &columns_[column] : nullptr;
  }
  /// The cells as typed, all strings; empty ones are missing.
  const Column& texts(std::size_t column) const { return columns_[column]; }
  /// A text column whose entries have the Kind that all its cells suit: numbers with a decimal
  /// point, dates as seconds, or flags; among these `N/A` and the like are missing. Numbers stay
  /// strings if the spelling of one matters, as with `1.10` and `007`.
  Column values(std::size_t column) const;
  /// NaN where a cell is missing. Throws if one is no number.
  Buffer<double> numbers(std::size_t column) const;
  /// Makes the cells that hold this lower-case word, in either case, missing.
  void leave_out(std::size_t column, std::string_view word);

 private:
  class Collector;

  void read_rows(CsvRecords records, std::string_view text, std::span<Collector> collectors);
  char decimal_of(std::size_t column) const;
  [[noreturn]] void fail(std::size_t column, Code entry, const std::string& problem) const;

  std::vector<std::string> names_;
  std::vector<Column> columns_;
  Buffer<std::uint32_t> lines_;
  std::uint32_t header_line_ = 0;
  char delimiter_ = ',';
  char decimal_;
  bool has_plain_decimals_ = false;
  bool has_cut_row_ = false;
  /// Whether some column reads only with a point, or only with a comma; found on first use.
  mutable std::array<std::optional<bool>, 2> needs_mark_;
};

}  // namespace coppice
