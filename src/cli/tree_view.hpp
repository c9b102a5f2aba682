#pragma once

#include <cstdint>
#include <iosfwd>
#include <span>

#include "coppice/model/call_tree.hpp"

namespace coppice {

/// Draws a canonical tree down to `deepest`, a value before each name. NaN shows as a dash.
/// Colours go by each value's share of the largest, and come with a legend.
void draw_tree(std::ostream& out, const CallTree& tree, std::span<const double> values,
               std::uint32_t deepest, bool in_color);

}  // namespace coppice
