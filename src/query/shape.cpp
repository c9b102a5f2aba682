#include "query/shape.hpp"

#include <algorithm>

namespace coppice::query {
namespace {

/// Shapes are ordered so that a later one can hold an earlier one.
Shape widest(std::span<const Shape> shapes) {
  return *std::max_element(shapes.begin(), shapes.end());
}

/// Arithmetic with a real gives a real, whatever the text on the other side spells.
Shape number_for(std::span<const Shape> shapes) {
  const bool has_real = std::find(shapes.begin(), shapes.end(), Shape::real) != shapes.end();
  return has_real ? Shape::real : std::max(widest(shapes), Shape::digits);
}

}  // namespace

Shape shape_of(Type type) {
  switch (type) {
    case Type::real:
      return Shape::real;
    case Type::integer:
      return Shape::integer;
    case Type::boolean:
      return Shape::boolean;
    case Type::text:
      return Shape::text;
    default:
      return Shape::natural;
  }
}

Shape shape_of(const Value& constant) {
  if (constant.is_text() || constant.kind == Kind::date) {
    return Shape::text;
  }
  switch (constant.tag) {
    case Tag::boolean:
      return Shape::boolean;
    case Tag::integer:
      return constant.whole() < 0 ? Shape::integer : Shape::digits;
    case Tag::natural:
      return Shape::natural;
    case Tag::real:
      return Shape::real;
    default:
      return Shape::missing;
  }
}

Shape shape_of(Yields yields, std::span<const Shape> values) {
  switch (yields) {
    case Yields::integer:
      return Shape::integer;
    case Yields::real:
      return Shape::real;
    case Yields::text:
      return Shape::text;
    case Yields::number:
      return number_for(values);
    case Yields::difference:
      return std::max(number_for(values), Shape::integer);
    case Yields::first:
      return number_for(values.first(1));
    case Yields::any:
      return widest(values);
    default:
      return Shape::boolean;
  }
}

Type type_of(Shape shape) {
  switch (shape) {
    case Shape::boolean:
      return Type::boolean;
    case Shape::natural:
      return Type::natural;
    case Shape::digits:
    case Shape::integer:
      return Type::integer;
    case Shape::text:
      return Type::text;
    default:
      return Type::real;
  }
}

}  // namespace coppice::query
