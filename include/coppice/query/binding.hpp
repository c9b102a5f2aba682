#pragma once

#include <span>

#include "coppice/core/column.hpp"

namespace coppice {

/// A view of the values that a name stands for, one for each row.
struct Binding {
  const Column* column = nullptr;
  /// Row i takes the column's row `rows[i]`, or is missing if that is kNone. This spreads a column
  /// of profiles or nodes over performance rows without a copy. If empty, row i takes row i.
  std::span<const Row> rows;
};

}  // namespace coppice
