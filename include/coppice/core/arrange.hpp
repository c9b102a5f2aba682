#pragma once

// Moves the rows of columns about: selection, permutation, concatenation and sorting.

#include <cstdint>
#include <span>

#include "coppice/core/column.hpp"
#include "coppice/core/table.hpp"

namespace coppice {

/// One byte for each row or node; 0 is no.
using Mask = std::vector<std::uint8_t>;

Mask rows_with_values(const Column& column);

/// Where rows go: row i goes to `destination[i]`, or is dropped if that is kNone.
struct Placement {
  Buffer<Row> destination;
  std::size_t size = 0;  ///< The number of rows afterwards.

  /// Keeps the marked rows, in order.
  static Placement keeping(std::span<const std::uint8_t> keep);
  /// Puts row `order[i]` of `rows` rows in row i.
  static Placement from_order(std::span<const Row> order, std::size_t rows);
};

/// A column, and where its rows go.
struct Piece {
  const Column* column;
  std::span<const Row> destination;
};

/// One column of `size` rows from pieces of one type. No two values may go to the same row.
Column place(Type type, std::span<const Piece> pieces, std::size_t size);
Column place(const Column& column, const Placement& placement);
Table place(const Table& table, const Placement& placement);
Buffer<std::uint32_t> place(std::span<const std::uint32_t> ids, const Placement& placement);

/// Row i of the result is row `source[i]` of the column, or missing if that is kNone.
Column gather(const Column& column, std::span<const Row> source);
Table gather(const Table& table, std::span<const Row> source);

/// Rows [first, last). A text column gets a dictionary of just their entries.
Column slice(const Column& column, std::size_t first, std::size_t last);

/// Appends the rows of `tail`, which has the same type or fields.
void append(Column& column, const Column& tail);
void append(Table& table, const Table& tail);
/// Appends rows [first, last) of `tail`.
void append(Column& column, const Column& tail, std::size_t first, std::size_t last);

/// 0, 1, ..., rows - 1.
Buffer<Row> identity_order(std::size_t rows);

/// Sorts the rows listed in `order` by their keys, stably. Linear while keys are small numbers.
/// To sort by several keys, sort by the least important first.
void sort_rows(Buffer<Row>& order, std::span<const std::uint32_t> keys);

/// Turns the codes of one dictionary into those of a text column, adding entries on first use.
class Recoder {
 public:
  Recoder(const Dictionary& from, Column& to) : from_(from), to_(to), codes_(from.size(), kNone) {}

  Cell operator()(Cell cell) {
    Code& code = codes_[cell.id()];
    if (code == kNone) {
      code = to_.intern(from_.text(cell.id()), from_.kind(cell.id()));
    }
    return {code};
  }

 private:
  const Dictionary& from_;
  Column& to_;
  Buffer<Code> codes_;
};

}  // namespace coppice
