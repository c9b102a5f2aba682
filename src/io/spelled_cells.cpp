#include "io/spelled_cells.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "coppice/core/date.hpp"
#include "coppice/core/text.hpp"

namespace coppice {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kNowhere = std::string_view::npos;

}  // namespace

bool stands_for_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 12> kWords{
      "-", "--", "–", "na", "n/a", "null", "nan", "none", "#n/a", "#div/0!", "#value!", "#ref!"};
  return std::find(kWords.begin(), kWords.end(), lowered(cell)) != kWords.end();
}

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

std::optional<double> real_in(std::string_view cell, char decimal) {
  const std::optional<std::string> number = number_in(cell, decimal);
  return number ? parse_real(*number) : std::nullopt;
}

char decimal_mark_of(std::string_view report) {
  constexpr std::size_t kSample = 16384;
  constexpr std::string_view kBetween = " \t\r\n;|\"";
  report = report.substr(0, kSample);
  int lead_of_commas = 0;
  for (std::size_t start = 0, end = 0; start < report.size(); start = end + 1) {
    end = std::min(report.find_first_of(kBetween, start), report.size());
    std::string_view word = report.substr(start, end - start);
    const bool is_time = word.ends_with('s');
    word.remove_suffix(is_time || word.ends_with('%') ? 1 : 0);
    const std::size_t mark = word.find_last_of(",.");
    if (mark == kNowhere || kDigits.find(word[0]) == kNowhere) {
      continue;
    }
    if (is_time && number_in(word, word[mark])) {
      return word[mark];
    }
    lead_of_commas += (number_in(word, ',') ? 1 : 0) - (number_in(word, '.') ? 1 : 0);
  }
  // Spreadsheets part cells by semicolons where the comma is taken.
  const std::string_view line = report.substr(0, report.find('\n'));
  const bool has_semicolons = line.find(';') != kNowhere && report.find('.') == kNowhere;
  return lead_of_commas > 0 || (lead_of_commas == 0 && has_semicolons) ? ',' : '.';
}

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

}  // namespace coppice
