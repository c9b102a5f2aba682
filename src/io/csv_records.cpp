#include "io/csv_records.hpp"

#include <algorithm>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"

namespace coppice {
namespace {

/// As `trimmed`, also of the no-break spaces that come with text pasted from a page.
std::string_view without_padding(std::string_view text) {
  constexpr std::string_view kNoBreak = "\xC2\xA0";
  for (std::size_t size = 0; size != text.size();) {
    size = text.size();
    text = trimmed(text);
    text.remove_prefix(text.starts_with(kNoBreak) ? kNoBreak.size() : 0);
    text.remove_suffix(text.ends_with(kNoBreak) ? kNoBreak.size() : 0);
  }
  return text;
}

}  // namespace

void CsvRecords::pass(std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; ++at) {
    const bool ends_line =
        rest_[at] == '\n' || (rest_[at] == '\r' && rest_.substr(at, 2) != "\r\n");
    next_line_ += ends_line ? 1 : 0;
  }
  rest_.remove_prefix(bytes);
}

std::string CsvRecords::read_cell() {
  std::string cell;
  const std::size_t start = rest_.find_first_not_of(delimiter_ == '\t' ? " " : " \t");
  if (start != std::string_view::npos && rest_[start] == '"') {
    const std::uint32_t opened = next_line_;
    pass(start);
    for (bool is_first = true; rest_.starts_with('"'); is_first = false) {
      const std::size_t close = rest_.find('"', 1);
      if (close == std::string_view::npos) {
        throw InputError("a quote is never closed; is the file cut short?", opened);
      }
      cell.append(is_first ? "" : "\"").append(rest_.substr(1, close - 1));
      pass(close + 1);
    }
    std::erase(cell, '\r');
  }
  const auto* end = std::find_if(rest_.begin(), rest_.end(), [&](char letter) {
    return letter == delimiter_ || letter == '\n' || letter == '\r';
  });
  cell.append(rest_.begin(), end);
  rest_.remove_prefix(end - rest_.begin());
  std::string_view text = without_padding(cell);
  // ="007" is how a spreadsheet is told to keep text.
  if (text.size() >= 3 && text.starts_with("=\"") && text.find('"', 2) == text.size() - 1) {
    text = text.substr(2, text.size() - 3);
  }
  return std::string(text);
}

bool CsvRecords::next() {
  constexpr std::size_t kMostFields = 100'000;
  for (cells_.clear(); cells_.empty() && !rest_.empty();) {
    line_ = next_line_;
    cells_.push_back(read_cell());
    while (rest_.starts_with(delimiter_)) {
      if (cells_.size() == kMostFields) {
        throw InputError("a row has more than the limit of 100,000 cells", line_);
      }
      pass(1);
      cells_.push_back(read_cell());
    }
    pass(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
    fields_ = cells_.size();
    while (!cells_.empty() && cells_.back().empty()) {
      cells_.pop_back();
    }
  }
  return !cells_.empty();
}

}  // namespace coppice
