#pragma once

// Dates are seconds since 1970, UTC, in the Gregorian calendar.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace coppice {

/// The seconds [first, end) that a date names: a month, a day, an hour, a minute or one second.
struct Period {
  std::int64_t first = 0;
  std::int64_t end = 0;

  bool operator==(const Period&) const = default;
};

/// The date that all of `text` spells: `2023-11`, `2023-11-01`, `2023/11/01`, `1 Nov 2023` or
/// `November 1, 2023`, perhaps with a weekday, a time and a zone (`Z`, `UTC`, `GMT`, `+01:00`);
/// also `20231101T101500Z` and `Wed Nov 1 10:15:00 2023`. Without a zone it is UTC. Fractions of a
/// second are dropped. A plain number is no date, nor is `01/02/2024`.
std::optional<Period> parse_date(std::string_view text);
/// `20240131` or `20240131101500` in seconds, for where digits must be a date.
std::optional<std::int64_t> parse_compact_date(std::string_view text);

/// Whether `text` begins like a date in digits, valid or not: `01/02/2024`, `2023-02-30`.
bool looks_like_date(std::string_view text);
/// For a message: why `parse_date` refuses `text`, and what to write instead.
std::string why_not_a_date(std::string_view text);

/// The years 0000 to 9999.
inline constexpr Period kCalendar{-62'167'219'200, 253'402'300'800};

struct CalendarTime {
  int year, month, day, hour, minute, second;
};

/// These throw Error outside kCalendar.
CalendarTime calendar_time(std::int64_t seconds);
/// "2023-11-01".
std::string iso_date(std::int64_t seconds);
/// "2023-11-01T10:15:00Z".
std::string iso_time(std::int64_t seconds);

}  // namespace coppice
