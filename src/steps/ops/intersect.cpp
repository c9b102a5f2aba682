#include "coppice/model/lineage.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/prune.hpp"
#include "coppice/steps/samples.hpp"

namespace coppice {
namespace {

Work prepare(const Options& options) {
  return [options](Workspace& workspace) {
    const Measurements& perf = workspace.ensemble.perf();
    std::vector<std::uint64_t> profiles(perf.tree.size());
    {
      const PerProfile keys(workspace.ranks(), perf, Combine::mean);
      for (const NodeId node : keys.node()) {
        ++profiles[node];
      }
      for (const Gap& gap : gaps_above({perf.tree, keys.node(), keys.profile()})) {
        ++profiles[gap.node];
      }
    }
    workspace.ranks().sum(profiles);
    Mask keep(profiles.size());
    for (NodeId node = 0; node < keep.size(); ++node) {
      keep[node] = profiles[node] == workspace.ensemble.all_profiles ? 1 : 0;
    }
    keep_nodes(workspace, keep, {.recompute = options.flag("recompute")});
  };
}

}  // namespace

Op intersect_op() {
  return {
      .name = "intersect",
      .summary = "keep the nodes that every profile has",
      .effect = Op::Effect::ensemble,
      .options = {kRecomputeOption},
      .details = "A profile has a node if it has a row there or anywhere below it.",
      .example = "",
      .prepare = prepare,
  };
}

}  // namespace coppice
