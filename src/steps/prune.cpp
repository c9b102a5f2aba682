#include "coppice/steps/prune.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/text.hpp"
#include "coppice/model/reshape.hpp"
#include "coppice/steps/edit.hpp"
#include "steps/twins.hpp"

namespace coppice {
namespace {

void recompute(Workspace& workspace) {
  const std::vector<MetricColumn>& metrics = workspace.ensemble.perf().metrics;
  std::set<std::string_view> inclusive;
  for (const MetricColumn& column : metrics) {
    if (column.metric.scope == Scope::inclusive) {
      inclusive.insert(column.label);
    }
  }
  std::vector<std::string> labels;
  for (const MetricColumn& column : metrics) {
    if (column.metric.scope == Scope::exclusive && column.metric.additive &&
        inclusive.contains(twin_label(column))) {
      labels.push_back(column.label);
    }
  }
  if (!labels.empty()) {
    add_twins(workspace, labels);
  }
}

}  // namespace

void keep_nodes(Workspace& workspace, const Mask& keep, Pruning pruning) {
  const CallTree& tree = workspace.ensemble.perf().tree;
  Mask useful = nodes_with_rows(workspace.ensemble.perf());
  workspace.ranks().bitwise_or(useful);
  for (NodeId node = 0; node < tree.size(); ++node) {
    useful[node] = useful[node] != 0 && keep[node] != 0 ? 1 : 0;
  }
  if (std::find(useful.begin(), useful.end(), 1) == useful.end()) {
    throw UsageError(fmt::format(
        "the step keeps no row of the {}, so nothing is written; `coppice tree` shows them",
        counted(tree.size(), "node")));
  }
  // A kept node without rows stays only if there are rows below it, as in any ensemble.
  useful = tree.with_ancestors(std::move(useful));
  Mask kept = useful;
  for (NodeId node = 0; node < tree.size(); ++node) {
    kept[node] = useful[node] != 0 && keep[node] != 0 ? 1 : 0;
  }
  if (std::find(kept.begin(), kept.end(), 0) != kept.end()) {
    Reshaped reshaped = pruning.squash ? squashed(tree, kept) : canonical(tree, useful);
    for (NodeId node = 0; node < tree.size(); ++node) {
      reshaped.new_id[node] = kept[node] != 0 ? reshaped.new_id[node] : kNone;
    }
    reshape(workspace, std::move(reshaped));
  }
  if (pruning.recompute) {
    recompute(workspace);
  }
}

}  // namespace coppice
