#include "coppice/model/reshape.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/prune.hpp"

namespace coppice {
namespace {

void flatten(Workspace& workspace) {
  reshape(workspace, flattened(workspace.ensemble.perf().tree));
  // Drops the names that had no rows of their own.
  keep_nodes(workspace, Mask(workspace.ensemble.perf().tree.size(), 1), {.recompute = false});
}

}  // namespace

Op flatten_op() {
  return {
      .name = "flatten",
      .summary = "replace the tree with one node for each name",
      .effect = Op::Effect::ensemble,
      .options = {},
      .details =
          "Exclusive values add up over all nodes of a name. Inclusive values add up over the "
          "outermost ones, so recursion counts once. Metrics that do not add up are missing "
          "where a profile has a name more than once.",
      .example = "",
      .prepare = [](const Options& /*options*/) { return flatten; },
  };
}

}  // namespace coppice
