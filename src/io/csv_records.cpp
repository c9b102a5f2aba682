#include "io/csv_records.hpp"

#include <algorithm>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "io/byte_marks.hpp"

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

/// The first line end or `mark` in the text; else its end.
inline const char* find_stop(const char* at, const char* end, char mark) {
  for (; end - at >= static_cast<std::ptrdiff_t>(sizeof(Bytes)); at += sizeof(Bytes)) {
    const Bytes bytes = load_bytes(at);
    const auto stop = static_cast<signed char>(mark);
    if (const std::uint64_t stops = bits_of((bytes == stop) | (bytes == '\n') | (bytes == '\r'))) {
      return at + std::countr_zero(stops);
    }
  }
  return std::find_if(
      at, end, [&](char letter) { return letter == mark || letter == '\n' || letter == '\r'; });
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

std::string_view CsvRecords::read_any_cell() {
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
  const char* end = find_stop(rest_.begin(), rest_.end(), delimiter_);
  cell.append(rest_.begin(), end);
  rest_.remove_prefix(end - rest_.begin());
  std::string_view text = without_padding(cell);
  // ="007" is how a spreadsheet is told to keep text.
  if (text.size() >= 3 && text.starts_with("=\"") && text.find('"', 2) == text.size() - 1) {
    text = text.substr(2, text.size() - 3);
  }
  if (!rewritten_) {
    rewritten_ = std::make_shared<std::deque<std::string>>();
  }
  return rewritten_->emplace_back(text);
}

/// Most cells are a part of the text, perhaps in quotes or between blanks.
inline std::string_view CsvRecords::read_cell() {
  const char* const end = rest_.end();
  const char* first = rest_.begin();
  while (first != end && *first == ' ' && delimiter_ != ' ') {
    ++first;
  }
  const bool is_quoted = first != end && *first == '"';
  first += is_quoted ? 1 : 0;
  const char* const last = find_stop(first, end, is_quoted ? '"' : delimiter_);
  const char* after = last;
  if (is_quoted && (last == end || *after++ != '"' ||
                    (after != end && *after != delimiter_ && *after != '\n' && *after != '\r'))) {
    return read_any_cell();
  }
  std::string_view cell(first, last - first);
  const auto may_pad = [](char letter) { return static_cast<signed char>(letter) <= ' '; };
  if (!cell.empty() && (may_pad(cell.front()) || may_pad(cell.back()) || cell.front() == '=')) {
    if (cell.find('"') != std::string_view::npos) {
      return read_any_cell();
    }
    cell = without_padding(cell);
  }
  rest_ = {after, static_cast<std::size_t>(end - after)};
  return cell;
}

bool CsvRecords::next() {
  constexpr std::size_t kMostFields = 100'000;
  for (cells_.clear(); cells_.empty() && !rest_.empty();) {
    line_ = next_line_;
    for (;; rest_.remove_prefix(1)) {
      const std::string_view cell = read_cell();
      cells_.emplace_back(cell.data(), cell.size());
      if (!rest_.starts_with(delimiter_)) {
        break;
      }
      if (cells_.size() == kMostFields) {
        throw InputError("a row has more than the limit of 100,000 cells", line_);
      }
    }
    next_line_ += rest_.empty() ? 0 : 1;
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
    fields_ = cells_.size();
    while (!cells_.empty() && cells_.back().empty()) {
      cells_.pop_back();
    }
  }
  return !cells_.empty();
}

}  // namespace coppice
