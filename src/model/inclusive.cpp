#include "coppice/model/inclusive.hpp"

#include "model/totals.hpp"

namespace coppice {
namespace {

using namespace totals;

template <class Number>
Column add_up(const Column& exclusive, std::span<const Row> ancestors) {
  Buffer<Number> sums(exclusive.size(), Number{0});
  Mask present = rows_with_values(exclusive);
  for (std::size_t index = 0; index < exclusive.count(); ++index) {
    sums[exclusive.row_of(index)] = number_of<Number>(exclusive.cells()[index], exclusive.type());
  }
  for (std::size_t row = sums.size(); row-- > 0;) {
    if (ancestors[row] != kNone) {
      sums[ancestors[row]] += sums[row];
      present[ancestors[row]] |= present[row];
    }
  }
  return column_of(sums, present, sum_type(exclusive.type()));
}

template <class Number>
Column take_away(const Column& inclusive, std::span<const Row> ancestors) {
  const auto value = [&](std::size_t index) {
    return number_of<Number>(inclusive.cells()[index], inclusive.type());
  };
  Buffer<Number> numbers(inclusive.size(), Number{0});
  for (std::size_t index = 0; index < inclusive.count(); ++index) {
    if (const Row ancestor = ancestors[inclusive.row_of(index)]; ancestor != kNone) {
      numbers[ancestor] += value(index);
    }
  }
  for (std::size_t index = 0; index < inclusive.count(); ++index) {
    Number& number = numbers[inclusive.row_of(index)];
    number = value(index) - number;
  }
  return column_of(numbers, rows_with_values(inclusive),
                   inclusive.type() == Type::real ? Type::real : Type::integer);
}

}  // namespace

Column inclusive_of(const Column& exclusive, std::span<const Row> ancestors) {
  return exclusive.type() == Type::real ? add_up<double>(exclusive, ancestors)
                                        : add_up<Wide>(exclusive, ancestors);
}

Column exclusive_of(const Column& inclusive, std::span<const Row> ancestors) {
  return inclusive.type() == Type::real ? take_away<double>(inclusive, ancestors)
                                        : take_away<Wide>(inclusive, ancestors);
}

}  // namespace coppice
