#pragma once

// Adding up the values of a column: doubles as they are, and integers without overflow.

#include <algorithm>
#include <type_traits>

#include "coppice/core/arrange.hpp"

namespace coppice::totals {

__extension__ using Wide = __int128;

template <class Number>
Number number_of(Cell cell, Type type) {
  if constexpr (std::is_same_v<Number, double>) {
    return cell.real();
  } else {
    return type == Type::integer ? Wide{cell.integer()} : Wide{cell.bits};
  }
}

/// The rows marked 1 as a column of `type`, or of doubles if one does not fit.
template <class Number>
Column column_of(const Buffer<Number>& numbers, const Mask& present, Type type) {
  const auto cell_of = [](Number number) { return Cell{static_cast<std::uint64_t>(number)}; };
  for (std::size_t row = 0; row < numbers.size() && type != Type::real; ++row) {
    if (present[row] == 1 && number_of<Number>(cell_of(numbers[row]), type) != numbers[row]) {
      type = Type::real;
    }
  }
  Column column(type, numbers.size());
  column.reserve(std::count(present.begin(), present.end(), 1));
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    if (present[row] == 1 && numbers[row] == numbers[row]) {  // NOLINT: infinities can cancel.
      column.put(row, type == Type::real ? Cell::of_real(static_cast<double>(numbers[row]))
                                         : cell_of(numbers[row]));
    }
  }
  return column;
}

/// The type of a sum of such values.
inline Type sum_type(Type type) { return type == Type::boolean ? Type::natural : type; }

}  // namespace coppice::totals
