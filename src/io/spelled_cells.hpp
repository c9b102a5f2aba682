#pragma once

// Numbers and dates as people, locales and spreadsheets spell them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace coppice {

/// `N/A`, `-`, `#DIV/0!` and the like.
bool stands_for_missing(std::string_view cell);

/// A number in the usual spelling, if the cell is one with this decimal mark and perhaps thousands.
std::optional<std::string> number_in(std::string_view cell, char decimal);
/// Its value.
std::optional<double> real_in(std::string_view cell, char decimal);

/// The decimal mark for a report's numbers that read either way: that of its first time, such as
/// `2,500s`, or else the one that most of its first numbers need.
char decimal_mark_of(std::string_view report);

/// A day or a time. One that ends with its year is read in the given order; with points, as in
/// 14.03.2022, the day always comes first.
std::optional<std::int64_t> date_in(std::string_view cell, bool is_day_first);

}  // namespace coppice
