#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace coppice {

/// The number that all of `text` spells, in any locale. Reals include "inf" and "nan".
std::optional<double> parse_real(std::string_view text);
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<std::uint64_t> parse_natural(std::string_view text);

/// `text` without blanks at either end.
std::string_view trimmed(std::string_view text);
/// `text` with ASCII letters in lower case.
std::string lowered(std::string_view text);

/// Valid UTF-8: each byte that is not part of a character becomes `\xNN`.
std::string valid_utf8(std::string_view bytes);
/// As `valid_utf8`, with control characters escaped too: safe on a terminal, and on one line.
std::string printable(std::string_view bytes);
/// For a message: printable, in single quotes, and shortened if long.
std::string in_quotes(std::string_view bytes);

/// "1 profile", "2 profiles".
std::string counted(std::uint64_t count, std::string_view noun);

/// "unknown WHAT 'NAME'", followed by the nearest of the known names or, failing that, their list.
std::string unknown_name(std::string_view what, std::string_view name,
                         std::span<const std::string> known);

}  // namespace coppice
