#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace coppice {

/// Splits text into records as RFC 4180 says, allowing any line end and blanks around cells.
class CsvRecords {
 public:
  CsvRecords(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  /// Moves to the next record that has a cell which is not empty; false if there is none.
  /// Throws InputError if a quote is never closed.
  bool next();

  /// The cells up to the last one that is not empty.
  const std::vector<std::string>& cells() const { return cells_; }
  /// How many there are with the empty ones at the end.
  std::size_t fields() const { return fields_; }
  std::uint32_t line() const { return line_; }

 private:
  std::string read_cell();
  void pass(std::size_t bytes);

  std::string_view rest_;
  char delimiter_;
  std::vector<std::string> cells_;
  std::size_t fields_ = 0;
  std::uint32_t line_ = 0;
  std::uint32_t next_line_ = 1;
};

}  // namespace coppice
