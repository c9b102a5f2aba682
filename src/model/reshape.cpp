#include "coppice/model/reshape.hpp"

#include <algorithm>

#include "coppice/model/lineage.hpp"

namespace coppice {
namespace {

/// Whether two nodes that merge are ancestor and descendant.
bool merges_a_chain(const Reshaped& reshaped, std::span<const NodeId> ends) {
  std::vector<NodeId> covered_until(reshaped.tree.size());
  for (NodeId node = 0; node < ends.size(); ++node) {
    if (reshaped.new_id[node] != kNone &&
        node < std::exchange(covered_until[reshaped.new_id[node]], ends[node])) {
      return true;
    }
  }
  return false;
}

/// Drops the values that an earlier one of their run covers. Runs are in the old preorder.
Column outermost(const Column& values, const Runs& runs, std::span<const NodeId> old_node,
                 std::span<const NodeId> ends) {
  Column result(values.type(), values.size());
  result.reserve(values.count());
  std::size_t run = 0;
  NodeId covered_until = 0;
  for (std::size_t index = 0; index < values.count(); ++index) {
    const Row row = values.row_of(index);
    for (; runs[run + 1] <= row; ++run) {
      covered_until = 0;
    }
    if (old_node[row] >= covered_until) {
      covered_until = ends[old_node[row]];
      result.put(row, values.cells()[index]);
    }
  }
  return result;
}

}  // namespace

Reshaped canonical(const Reshaped& reshaped) {
  Reshaped ordered = canonical(reshaped.tree, Mask(reshaped.tree.size(), 1));
  std::vector<NodeId> new_id = reshaped.new_id;
  for (NodeId& id : new_id) {
    id = id == kNone ? kNone : ordered.new_id[id];
  }
  return {std::move(ordered.tree), std::move(new_id)};
}

Reshaped squashed(const CallTree& tree, const Mask& keep) {
  Reshaped result{.new_id = std::vector<NodeId>(tree.size(), kNone)};
  std::vector<NodeId> nearest(tree.size());  // Where the node's children hang.
  for (NodeId node = 0; node < tree.size(); ++node) {
    nearest[node] = tree.parent(node) == kNone ? kNone : nearest[tree.parent(node)];
    if (keep[node] != 0) {
      nearest[node] = result.new_id[node] = result.tree.add(nearest[node], tree.frame(node));
    }
  }
  return canonical(result);
}

Reshaped renamed(const CallTree& tree, const std::function<std::string(std::string_view)>& rename) {
  Reshaped result;
  for (NodeId node = 0; node < tree.size(); ++node) {
    const std::string name = rename(tree.name(node));
    Frame frame = tree.frame(node);
    frame.name = name;
    const NodeId parent = tree.parent(node);
    result.new_id.push_back(
        result.tree.add(parent == kNone ? kNone : result.new_id[parent], frame));
  }
  return canonical(result);
}

Reshaped flattened(const CallTree& tree) {
  Reshaped result;
  for (NodeId node = 0; node < tree.size(); ++node) {
    result.new_id.push_back(result.tree.add(kNone, Frame{.name = tree.name(node)}));
  }
  return canonical(result);
}

Reshaped with_root(const CallTree& tree, std::string_view name) {
  Reshaped result;
  result.tree.add(kNone, Frame{.name = name});
  for (NodeId node = 0; node < tree.size(); ++node) {
    result.new_id.push_back(result.tree.add(tree.parent(node) + 1, tree.frame(node)));
  }
  return result;
}

void move_rows(Measurements& measurements, Reshaped reshaped, const ForEach& for_each) {
  const std::vector<NodeId> ends = subtree_ends(measurements.tree);
  const bool has_chains = merges_a_chain(reshaped, ends);
  const Runs offsets = node_offsets(measurements.node, ends.size());

  // The rows of each old node are in order already, so they move in blocks.
  Buffer<NodeId> kept;
  for (NodeId node = 0; node < ends.size(); ++node) {
    if (reshaped.new_id[node] != kNone) {
      kept.push_back(node);
    }
  }
  std::stable_sort(kept.begin(), kept.end(), [&](NodeId left, NodeId right) {
    return reshaped.new_id[left] < reshaped.new_id[right];
  });
  const bool merges = std::adjacent_find(kept.begin(), kept.end(), [&](NodeId left, NodeId right) {
                        return reshaped.new_id[left] == reshaped.new_id[right];
                      }) != kept.end();
  Buffer<Row> order;
  order.reserve(measurements.rows());
  for (const NodeId node : kept) {
    for (Row row = offsets[node]; row < offsets[node + 1]; ++row) {
      order.push_back(row);
    }
  }
  Buffer<NodeId> old_node = has_chains ? measurements.node : Buffer<NodeId>();
  for (NodeId& node : measurements.node) {
    // Rows that go get any small id, which keeps the sort a counting sort.
    node = reshaped.new_id[node] == kNone ? 0 : reshaped.new_id[node];
  }
  if (merges) {
    sort_by_keys(order, measurements);
  }
  measurements.tree = std::move(reshaped.tree);
  if (order.size() < measurements.rows() || !std::is_sorted(order.begin(), order.end())) {
    const Placement placement = Placement::from_order(order, measurements.rows());
    rearrange(measurements, placement, for_each);
    old_node = has_chains ? place(old_node, placement) : Buffer<NodeId>();
  }
  if (!merges) {
    return;
  }
  combine_repeats(
      measurements,
      [&](const MetricColumn& column, const Runs& runs) {
        const Combine rule = column.metric.additive ? Combine::sum : Combine::none;
        return has_chains && column.metric.scope == Scope::inclusive
                   ? combine_runs(outermost(column.values, runs, old_node, ends), runs, rule)
                   : combine_runs(column.values, runs, rule);
      },
      for_each);
}

}  // namespace coppice
