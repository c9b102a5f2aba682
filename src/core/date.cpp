#include "coppice/core/date.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <span>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"

namespace coppice {
namespace {

namespace chrono = std::chrono;

constexpr std::int64_t kMinute = 60;
constexpr std::int64_t kHour = 60 * kMinute;
constexpr std::int64_t kDay = 24 * kHour;
constexpr std::size_t kLongestDate = 64;
constexpr std::string_view kDigits = "0123456789";

constexpr std::array<std::string_view, 12> kMonths{"january",   "february", "march",    "april",
                                                   "may",       "june",     "july",     "august",
                                                   "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdays{"monday", "tuesday",  "wednesday", "thursday",
                                                    "friday", "saturday", "sunday"};

std::int64_t start_of(chrono::year_month_day day) {
  return chrono::sys_days(day).time_since_epoch().count() * kDay;
}

/// Reads lower-case text from left to right. The parts of a date that fail mark the whole as bad.
class DateReader {
 public:
  explicit DateReader(std::string_view text) : rest_(text) {}

  std::optional<Period> read() {
    name_in(kWeekdays);
    skip(", ");
    if (digits_ahead() == 8) {
      read_compact();
    } else if (digits_ahead() == 4) {
      read_year_first();
    } else {
      read_year_last();
    }
    return is_valid_ && rest_.empty() ? period() : std::nullopt;
  }

  /// Two groups of one or two digits with a year before or after them.
  bool is_date_shaped() {
    std::array<std::size_t, 3> widths{};
    const char separator = digits_ahead() < rest_.size() ? rest_[digits_ahead()] : ' ';
    for (std::size_t& width : widths) {
      width = digits_ahead();
      rest_.remove_prefix(width);
      if (width == 0 || (&width != &widths.back() && !take({&separator, 1}))) {
        return false;
      }
    }
    const auto [shorter, longer] = std::minmax(widths[0], widths[2]);
    const bool has_year = longer == 4 || (separator == '/' && widths[2] == 2 && longer == 2);
    return (separator == '/' || separator == '-') && widths[1] <= 2 && shorter <= 2 && has_year;
  }

 private:
  void read_compact() {
    year_ = number(4, 4);
    month_ = number(2, 2);
    day_ = number(2, 2);
    require(take("t"));
    read_time("");
  }

  void read_year_first() {
    year_ = number(4, 4);
    const std::string_view separator = rest_.starts_with('/') ? "/" : "-";
    require(take(separator));
    const bool has_two_digits = digits_ahead() != 1;
    month_ = digits_ahead() > 0 ? number(1, 2) : name_in(kMonths);
    if (!take(separator)) {
      require(has_two_digits);
      return;
    }
    day_ = number(1, 2);
    if (take("t") || skip(" _")) {
      read_time(":");
    }
  }

  void read_year_last() {
    if (digits_ahead() > 0) {
      day_ = number(1, 2);
      skip(" -/");
    }
    month_ = name_in(kMonths);
    skip(" -/.");
    if (!day_ && digits_ahead() < 4) {
      day_ = number(1, 2);
      skip(", -/");
    }
    const bool time_first = day_ && digits_ahead() < 4;
    if (time_first) {
      read_time(":");
      skip(" ");
    }
    year_ = number(4, 4);
    if (day_ && !time_first && skip(", ")) {
      read_time(":");
    }
  }

  void read_time(std::string_view separator) {
    const auto has_more = [&] { return separator.empty() ? digits_ahead() > 0 : take(separator); };
    int hour = number(1, 2);
    length_ = kHour;
    if (has_more()) {
      second_ = kMinute * number(2, 2, 59);
      length_ = kMinute;
      if (has_more()) {
        second_ += number(2, 2, 60);
        length_ = 1;
        require(!(take(".") || take(",")) || skip(kDigits));
      }
    }
    skip(" ");
    if (const bool is_afternoon = take("pm"); is_afternoon || take("am")) {
      require(hour >= 1 && hour <= 12);
      hour = hour % 12 + (is_afternoon ? 12 : 0);
      skip(" ");
    }
    require(hour < 24);
    second_ += kHour * hour - read_zone();
  }

  /// Seconds ahead of UTC.
  std::int64_t read_zone() {
    if (take("z")) {
      return 0;
    }
    if (!take("utc")) {
      take("gmt");
    }
    const bool is_behind = take("-");
    if (!is_behind && !take("+")) {
      return 0;
    }
    std::int64_t offset = kHour * number(2, 2, 23);
    if (take(":") || digits_ahead() > 0) {
      offset += kMinute * number(2, 2, 59);
    }
    return is_behind ? -offset : offset;
  }

  std::optional<Period> period() const {
    const chrono::year_month_day day = chrono::year(year_) / month_ / day_.value_or(1);
    if (!day.ok()) {
      return std::nullopt;
    }
    const std::int64_t first = start_of(day) + second_;
    return Period{first, day_ ? first + length_ : start_of(day + chrono::months(1))};
  }

  void require(bool holds) { is_valid_ = is_valid_ && holds; }

  std::size_t run_of(std::string_view characters) const {
    return std::min(rest_.find_first_not_of(characters), rest_.size());
  }
  std::size_t digits_ahead() const { return run_of(kDigits); }

  bool skip(std::string_view characters) {
    const std::size_t length = run_of(characters);
    rest_.remove_prefix(length);
    return length > 0;
  }

  bool take(std::string_view word) {
    const bool is_there = rest_.starts_with(word);
    rest_.remove_prefix(is_there ? word.size() : 0);
    return is_there;
  }

  int number(std::size_t fewest_digits, std::size_t most_digits, int largest = 9999) {
    const std::size_t length = std::min(digits_ahead(), most_digits);
    const auto value = static_cast<int>(parse_integer(rest_.substr(0, length)).value_or(0));
    require(length >= fewest_digits && value <= largest);
    rest_.remove_prefix(length);
    return value;
  }

  /// The place, from 1, of the name whose first three or more letters come next; 0 if none does.
  int name_in(std::span<const std::string_view> names) {
    const std::string_view word = rest_.substr(0, run_of("abcdefghijklmnopqrstuvwxyz"));
    for (std::size_t index = 0; word.size() >= 3 && index < names.size(); ++index) {
      if (names[index].starts_with(word)) {
        take(word);
        return static_cast<int>(index) + 1;
      }
    }
    return 0;
  }

  std::string_view rest_;
  bool is_valid_ = true;
  int year_ = 0;
  int month_ = 0;
  std::optional<int> day_;
  std::int64_t second_ = 0;
  std::int64_t length_ = kDay;
};

}  // namespace

std::optional<Period> parse_date(std::string_view text) {
  text = trimmed(text);
  return text.size() > kLongestDate ? std::nullopt : DateReader(lowered(text)).read();
}

bool looks_like_date(std::string_view text) { return DateReader(trimmed(text)).is_date_shaped(); }

std::string why_not_a_date(std::string_view text) {
  const bool ends_with_year = looks_like_date(text) && trimmed(text).find_first_not_of(kDigits) < 4;
  return fmt::format("{} {}; write it like 2023-11-01 or 2023-11-01T10:15:00+01:00",
                     in_quotes(text),
                     ends_with_year ? "is an ambiguous date, as the day or the month may come first"
                                    : "is not a date");
}

CalendarTime calendar_time(std::int64_t seconds) {
  if (seconds < kCalendar.first || seconds >= kCalendar.end) {
    throw Error(fmt::format("{} seconds since 1970 is outside the years 0 to 9999", seconds));
  }
  const chrono::sys_seconds time{chrono::seconds(seconds)};
  const chrono::sys_days midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day day(midnight);
  const chrono::hh_mm_ss clock(time - midnight);
  return {static_cast<int>(day.year()),
          static_cast<int>(static_cast<unsigned>(day.month())),
          static_cast<int>(static_cast<unsigned>(day.day())),
          static_cast<int>(clock.hours().count()),
          static_cast<int>(clock.minutes().count()),
          static_cast<int>(clock.seconds().count())};
}

std::string iso_date(std::int64_t seconds) {
  const CalendarTime time = calendar_time(seconds);
  return fmt::format("{:04}-{:02}-{:02}", time.year, time.month, time.day);
}

std::string iso_time(std::int64_t seconds) {
  const CalendarTime time = calendar_time(seconds);
  return fmt::format("{}T{:02}:{:02}:{:02}Z", iso_date(seconds), time.hour, time.minute,
                     time.second);
}

std::optional<std::int64_t> parse_compact_date(std::string_view text) {
  if (text.size() != 8 && text.size() != 14) {
    return std::nullopt;
  }
  const std::optional<Period> date = parse_date(
      fmt::format("{}T{}", text.substr(0, 8), text.size() == 8 ? "000000" : text.substr(8)));
  return date ? std::optional(date->first) : std::nullopt;
}

}  // namespace coppice
