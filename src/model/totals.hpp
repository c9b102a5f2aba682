#pragma once

// Adding up the values of a column: doubles as they are, and integers without overflow.

#include <algorithm>
#include <optional>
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

/// Places for the sums of some rows. For a sparse column there are only as many as it needs.
class Slots {
 public:
  static bool suit(const Column& column) { return column.count() * 64 < column.size(); }

  /// One for each of so many rows.
  explicit Slots(std::size_t rows) : rows_(rows) {}
  /// Only for those listed, in any order; kNone is passed over.
  Slots(std::size_t rows, Buffer<Row> listed) : rows_(rows), listed_(std::move(listed)) {
    std::erase(*listed_, kNone);
    std::sort(listed_->begin(), listed_->end());
    listed_->erase(std::unique(listed_->begin(), listed_->end()), listed_->end());
  }

  std::size_t size() const { return listed_ ? listed_->size() : rows_; }
  std::size_t of(Row row) const {
    return listed_ ? std::lower_bound(listed_->begin(), listed_->end(), row) - listed_->begin()
                   : row;
  }
  Row row_of(std::size_t slot) const { return listed_ ? (*listed_)[slot] : static_cast<Row>(slot); }

  /// Moves a value for each slot to its row.
  Column spread(Column by_slot) const {
    return listed_ ? place(by_slot, {.destination = *listed_, .size = rows_}) : std::move(by_slot);
  }

 private:
  std::size_t rows_;
  std::optional<Buffer<Row>> listed_;
};

/// The type of a sum of such values.
inline Type sum_type(Type type) { return type == Type::boolean ? Type::natural : type; }

}  // namespace coppice::totals
