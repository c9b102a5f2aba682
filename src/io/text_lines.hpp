#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "coppice/core/error.hpp"

namespace coppice {

/// The lines of a text, one after another, without their LF or CRLF.
class TextLines {
 public:
  explicit TextLines(std::string_view text) : rest_(text) {}

  /// False at the end.
  bool next(std::string_view& line) {
    if (rest_.empty()) {
      return false;
    }
    const std::size_t end = std::min(rest_.find('\n'), rest_.size());
    line = {rest_.data(), end - (end > 0 && rest_[end - 1] == '\r' ? 1 : 0)};
    rest_.remove_prefix(std::min(end + 1, rest_.size()));
    ++number_;
    return true;
  }

  /// Of the latest line, counted from 1.
  std::uint64_t number() const { return number_; }

  /// Throws InputError that blames the latest line.
  [[noreturn]] void fail(std::string_view problem) const {
    throw InputError(std::string(problem) + "; the file is cut short or damaged", number_);
  }

 private:
  std::string_view rest_;
  std::uint64_t number_ = 0;
};

}  // namespace coppice
