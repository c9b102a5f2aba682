#pragma once

// The types of terms. They follow from the types of the inputs, never from their rows.

#include <span>

#include "query/functions.hpp"

namespace coppice::query {

enum class Shape : std::uint8_t {
  missing,  ///< Always missing.
  boolean,
  digits,  ///< A whole constant, not negative: it suits signed and unsigned integers alike.
  natural,
  integer,
  real,
  text,  ///< Each row has a Kind of its own.
};

Shape shape_of(Type type);
Shape shape_of(const Value& constant);
/// `values` are the shapes of the arguments, without those that are conditions.
Shape shape_of(Yields yields, std::span<const Shape> values);
Type type_of(Shape shape);

/// Text can be: its rows are checked one by one.
inline bool can_be_condition(Shape shape) {
  return shape <= Shape::boolean || shape == Shape::text;
}

}  // namespace coppice::query
