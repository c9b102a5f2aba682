#pragma once

// What the metadata says has changed from night to night.

#include "steps/nights.hpp"

namespace coppice {

/// Two nights of one group.
using NightPair = std::pair<std::uint32_t, std::uint32_t>;

/// Collective. For each pair, the keys that changed there, as "compiler: gcc -> clang; commit: a ->
/// b", rarest changes first. The pairs matter on rank 0 only.
std::vector<std::string> changed_metadata(const Workspace& workspace, const Nights& nights,
                                          const std::string& order_key,
                                          std::span<const NightPair> pairs);

}  // namespace coppice
