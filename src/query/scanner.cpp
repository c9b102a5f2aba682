#include "query/scanner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/text.hpp"
#include "query/characters.hpp"

namespace coppice::query {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

bool is_letter(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_' ||
         static_cast<unsigned char>(byte) >= 0x80U;
}

}  // namespace

UsageError error_in(std::string_view source, std::size_t offset, std::string_view cause) {
  constexpr std::size_t kShown = 70;  // Characters on either side of the caret.
  const std::string_view earlier = source.substr(0, offset);
  std::string_view before = earlier.substr(earlier.rfind('\n') + 1);
  std::string_view after = source.substr(offset, source.find_first_of("\r\n", offset) - offset);
  const std::size_t column = character_count(before);
  const bool is_cut = character_count(after) > kShown;
  before.remove_prefix(column > kShown ? bytes_of_first(before, column - kShown) : 0);
  after = after.substr(0, bytes_of_first(after, kShown));

  std::string place = fmt::format("column {}", column + 1);
  if (source.find('\n') != std::string_view::npos) {
    place = fmt::format("line {}, {}", std::count(earlier.begin(), earlier.end(), '\n') + 1, place);
  }
  const std::string lead = (column > kShown ? "..." : "") + printable(before);
  return UsageError{fmt::format("{}: {}\n  {}{}{}\n  {}^", place, cause, lead, printable(after),
                                is_cut ? "..." : "", std::string(character_count(lead), ' '))};
}

Scanner::Scanner(std::string_view source, std::string_view name_marks)
    : source_(source), name_marks_(name_marks) {
  if (source.size() > kMaxSourceBytes) {
    fail_at(0, fmt::format("this is longer than the limit of {} bytes", kMaxSourceBytes));
  }
  advance(0);
}

void Scanner::advance(std::size_t length) {
  offset_ = std::min(source_.find_first_not_of(" \t\r\n", offset_ + length), source_.size());
}

std::string_view Scanner::next_name() const {
  const std::string_view text = rest();
  if (text.empty() || !is_letter(text.front())) {
    return {};
  }
  const auto* end = std::find_if_not(text.begin(), text.end(), [&](char byte) {
    return is_letter(byte) || is_digit(byte) || name_marks_.find(byte) != std::string_view::npos;
  });
  return {text.begin(), end};
}

bool Scanner::take(std::string_view symbol) {
  const bool is_next = sees(symbol);
  advance(is_next ? symbol.size() : 0);
  return is_next;
}

bool Scanner::take_keyword(std::string_view keyword) {
  const std::string_view name = next_name();
  return name.size() == keyword.size() && lowered(name) == keyword && take(name);
}

std::string_view Scanner::take_name() {
  const std::string_view name = next_name();
  advance(name.size());
  return name;
}

std::optional<std::string> Scanner::take_quoted(std::string_view quotes) {
  const std::string_view text = rest();
  if (text.empty() || quotes.find(text.front()) == std::string_view::npos) {
    return std::nullopt;
  }
  std::string content;
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == text.front()) {
      advance(at + 1);
      return content;
    }
    if (text[at] == '\\' && at + 1 < text.size() &&
        (text[at + 1] == '\\' || quotes.find(text[at + 1]) != std::string_view::npos)) {
      ++at;
    }
    content += text[at];
  }
  fail_at(offset_, "this quote is never closed");
}

std::optional<Value> Scanner::take_number() {
  const std::string_view text = rest();
  const std::size_t first_digit = sees(".") ? 1 : 0;
  if (first_digit >= text.size() || !is_digit(text[first_digit])) {
    return std::nullopt;
  }
  const std::string_view date = text.substr(0, text.find_first_not_of("0123456789-/"));
  if (date.size() >= std::string_view("1/1/2024").size() && looks_like_date(date)) {
    fail_at(offset_, "put a date in quotes, or spaces around the operators of a calculation");
  }
  const auto continues = [&](std::size_t at) {
    const bool is_sign = text[at] == '+' || text[at] == '-';
    return is_digit(text[at]) || is_letter(text[at]) || text[at] == '.' ||
           (is_sign && (text[at - 1] == 'e' || text[at - 1] == 'E'));
  };
  std::size_t length = 1;
  while (length < text.size() && continues(length)) {
    ++length;
  }
  const std::string_view word = text.substr(0, length);
  const Value number = number_spelled(word);
  if (number.is_missing()) {
    fail_at(offset_, in_quotes(word) + " is not a number; text goes in quotes");
  }
  if (number.tag == Tag::real && word.find_first_not_of(kDigits) == std::string_view::npos) {
    fail_at(offset_, "this does not fit in a 64-bit integer; add .0 to round it");
  }
  advance(length);
  return number;
}

void Scanner::expect(std::string_view symbol) {
  if (!take(symbol)) {
    fail_expecting(in_quotes(symbol));
  }
}

void Scanner::fail_expecting(std::string_view what) const {
  const std::string_view found = next_name().empty() ? rest().substr(0, 1) : next_name();
  fail_at(offset_,
          fmt::format("expected {}, but found {}", what, at_end() ? "the end" : in_quotes(found)));
}

void Scanner::fail_at(std::size_t offset, std::string_view cause) const {
  throw error_in(source_, offset, cause);
}

}  // namespace coppice::query
