#pragma once

#include <cstdint>
#include <limits>

namespace coppice {

using NodeId = std::uint32_t;     ///< A node of a call tree.
using ProfileId = std::uint32_t;  ///< A profile.
using Row = std::uint32_t;        ///< A row of one rank's part of a table.
using Code = std::uint32_t;       ///< An entry of a dictionary.

/// No node, profile, row or code.
inline constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

}  // namespace coppice
