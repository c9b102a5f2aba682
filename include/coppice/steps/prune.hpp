#pragma once

// What the steps that keep some nodes have in common.

#include "coppice/steps/options.hpp"
#include "coppice/steps/workspace.hpp"

namespace coppice {

inline constexpr Option kSquashOption{
    "squash", Option::Form::flag, "true",
    "hang each kept node under its nearest kept ancestor; otherwise ancestors stay, without rows"};
inline constexpr Option kRecomputeOption{
    "recompute", Option::Form::flag, "true",
    "beside each inclusive X that has an exclusive twin, write 'X (recomputed)' over what is left"};

struct Pruning {
  bool squash = true;
  bool recompute = true;
};

/// Collective. Keeps the marked nodes, which are the same on every rank. Throws UsageError, and
/// changes nothing, if no row would be left.
void keep_nodes(Workspace& workspace, const Mask& keep, Pruning pruning);

}  // namespace coppice
