#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace coppice {

/// Splits text into records as RFC 4180 says, allowing any line end and blanks around cells.
class CsvRecords {
 public:
  CsvRecords(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  /// Goes on with another text.
  void restart(std::string_view text, char delimiter) {
    rest_ = text;
    delimiter_ = delimiter;
  }

  /// Moves to the next record that has a cell which is not empty; false if there is none.
  /// Throws InputError if a quote is never closed.
  bool next();

  /// The cells up to the last one that is not empty. Their text lasts as long as this object.
  const std::vector<std::string_view>& cells() const { return cells_; }
  /// How many there are with the empty ones at the end.
  std::size_t fields() const { return fields_; }
  std::uint32_t line() const { return line_; }

 private:
  std::string_view read_cell();
  std::string_view read_any_cell();
  void pass(std::size_t bytes);

  std::string_view rest_;
  char delimiter_;
  std::vector<std::string_view> cells_;
  std::shared_ptr<std::deque<std::string>> rewritten_;  // The cells that are no part of the text.
  std::size_t fields_ = 0;
  std::uint32_t line_ = 0;
  std::uint32_t next_line_ = 1;
};

}  // namespace coppice
