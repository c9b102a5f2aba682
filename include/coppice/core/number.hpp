#pragma once

#include <optional>
#include <string_view>

#include "coppice/core/column.hpp"
#include "coppice/core/text.hpp"

namespace coppice {

/// A number from a file that does not declare types.
struct Number {
  Type type;
  Cell cell;

  static Number of_real(double value) { return {Type::real, Cell::of_real(value)}; }
  double real() const { return cell.as_real(type); }
};

/// An integer if `text` spells one that fits in 64 bits; else as `parse_real`.
inline std::optional<Number> parse_number(std::string_view text) {
  if (const auto integer = parse_integer(text)) {
    return Number{Type::integer, Cell::of_integer(*integer)};
  }
  const auto real = parse_real(text);
  if (const auto natural = real >= 0x1p63 ? parse_natural(text) : std::nullopt) {
    return Number{Type::natural, {*natural}};
  }
  return real ? std::optional(Number::of_real(*real)) : std::nullopt;
}

}  // namespace coppice
