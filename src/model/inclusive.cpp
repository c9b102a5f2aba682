#include "coppice/model/inclusive.hpp"

#include <queue>

#include "model/totals.hpp"

namespace coppice {
namespace {

using namespace totals;

/// For the rows that have a value, and those above them.
Slots slots_above(const Column& column, std::span<const Row> ancestors) {
  if (!Slots::suit(column)) {
    return Slots(column.size());
  }
  std::priority_queue<Row> pending;
  for (std::size_t index = 0; index < column.count(); ++index) {
    pending.push(column.row_of(index));
  }
  Buffer<Row> rows;
  while (!pending.empty()) {
    const Row row = pending.top();
    pending.pop();
    if (rows.empty() || rows.back() != row) {
      rows.push_back(row);
      if (ancestors[row] != kNone) {
        pending.push(ancestors[row]);
      }
    }
  }
  return {column.size(), std::move(rows)};
}

template <class Number>
Column add_up(const Column& exclusive, std::span<const Row> ancestors) {
  const Slots slots = slots_above(exclusive, ancestors);
  Buffer<Number> sums(slots.size(), Number{0});
  Mask present(slots.size());
  for (std::size_t index = 0; index < exclusive.count(); ++index) {
    const std::size_t slot = slots.of(exclusive.row_of(index));
    sums[slot] = number_of<Number>(exclusive.cells()[index], exclusive.type());
    present[slot] = 1;
  }
  for (std::size_t slot = sums.size(); slot-- > 0;) {
    if (const Row ancestor = ancestors[slots.row_of(slot)];
        ancestor != kNone && present[slot] != 0) {
      const std::size_t above = slots.of(ancestor);
      sums[above] += sums[slot];
      present[above] = 1;
    }
  }
  return slots.spread(column_of(sums, present, sum_type(exclusive.type())));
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
