#pragma once

#include <functional>

#include "coppice/model/measurements.hpp"

namespace coppice {

/// Any tree made from another, put in canonical order.
Reshaped canonical(const Reshaped& reshaped);

/// Hangs each marked node under its nearest marked ancestor. Siblings that become equal merge.
Reshaped squashed(const CallTree& tree, const Mask& keep);

/// Gives each node a new name. Siblings that become equal merge.
Reshaped renamed(const CallTree& tree, const std::function<std::string(std::string_view)>& rename);

/// One root for each name.
Reshaped flattened(const CallTree& tree);

/// Puts a new root above all others.
Reshaped with_root(const CallTree& tree, std::string_view name);

/// Moves rows onto a new tree and drops those of nodes that are gone.
///
/// Where nodes merge, additive metrics add up and the others are missing. An inclusive value is
/// left out if that of an ancestor, which covers it, goes to the same row. A sum of integers that
/// overflows turns this rank's column into doubles.
void move_rows(Measurements& measurements, Reshaped reshaped, const ForEach& for_each = in_turn);

}  // namespace coppice
