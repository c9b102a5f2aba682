#include "coppice/model/reshape.hpp"

#include <algorithm>

#include "coppice/model/lineage.hpp"
#include "model/totals.hpp"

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

/// Where rows go on a new tree. Several rows of a lane may go to one.
struct Move {
  Placement to;
  Buffer<Row> source;  // For each new row, one of those that go there.
};

/// `kept` lists the old nodes that stay, in the order of their new ids.
Move plan_move(const Measurements& measurements, std::span<const NodeId> kept,
               std::span<const NodeId> new_id, bool merges) {
  const Runs offsets = node_offsets(measurements.node, new_id.size());
  const Buffer<std::uint32_t> lanes = merges ? lanes_of(measurements) : Buffer<std::uint32_t>();
  Buffer<Row> row_of_lane(TreeRows{measurements.tree, measurements.node, lanes}.lanes(), kNone);
  Move move{.to = {.destination = Buffer<Row>(measurements.rows(), kNone)}};
  Buffer<Row>& source = move.source;
  source.reserve(measurements.rows());
  for (auto first = kept.begin(), last = first; first != kept.end(); first = last) {
    last =
        std::find_if(first, kept.end(), [&](NodeId old) { return new_id[old] != new_id[*first]; });
    const auto for_each_row = [&](const auto& visit) {
      for (const NodeId old : std::span(first, last)) {
        for (Row row = offsets[old]; row < offsets[old + 1]; ++row) {
          visit(row);
        }
      }
    };
    const auto start = static_cast<Row>(source.size());
    if (last - first == 1) {
      for_each_row([&](Row row) {
        move.to.destination[row] = static_cast<Row>(source.size());
        source.push_back(row);
      });
      continue;
    }
    for_each_row([&](Row row) {
      if (Row& met = row_of_lane[lanes[row]]; met == kNone || met < start) {
        met = start;
        source.push_back(row);
      }
    });
    std::stable_sort(source.begin() + start, source.end(),
                     [&](Row left, Row right) { return lanes[left] < lanes[right]; });
    for (Row row = start; row < source.size(); ++row) {
      row_of_lane[lanes[source[row]]] = row;
    }
    for_each_row([&](Row row) { move.to.destination[row] = row_of_lane[lanes[row]]; });
  }
  move.to.size = source.size();
  return move;
}

totals::Slots slots_for(const Column& values, const Placement& to) {
  if (!totals::Slots::suit(values)) {
    return totals::Slots(to.size);
  }
  Buffer<Row> rows(values.count());
  for (std::size_t index = 0; index < rows.size(); ++index) {
    rows[index] = to.destination[values.row_of(index)];
  }
  return {to.size, std::move(rows)};
}

/// Adds up, in the old preorder, the values that go to each row. Given the `ends` of subtrees, it
/// leaves out those that an earlier one covers.
template <class Number>
Column merged(const MetricColumn& column, const Placement& to, std::span<const NodeId> old_node,
              std::span<const NodeId> ends) {
  const Column& values = column.values;
  const bool is_additive = column.metric.additive;
  const totals::Slots slots = slots_for(values, to);
  // Adding to minus zero changes no value.
  Buffer<Number> sums(slots.size(), -Number{0});
  Mask arrivals(slots.size());  // 1 where there is a sum, 2 where there is no right one.
  Buffer<NodeId> covered_until(ends.empty() ? 0 : slots.size(), 0);
  const std::span<const Cell> cells = values.cells();
  for (std::size_t index = 0; index < cells.size(); ++index) {
    const Row old = values.row_of(index);
    const Row row = to.destination[old];
    const std::size_t slot = slots.of(row);
    if (row == kNone || (!ends.empty() && old_node[old] < covered_until[slot])) {
      continue;
    }
    if (!ends.empty()) {
      covered_until[slot] = ends[old_node[old]];
    }
    sums[slot] += totals::number_of<Number>(cells[index], values.type());
    arrivals[slot] = is_additive || arrivals[slot] == 0 ? 1 : 2;
  }
  return slots.spread(totals::column_of(
      sums, arrivals, is_additive ? totals::sum_type(values.type()) : values.type()));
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
  const std::span<const NodeId> new_id = reshaped.new_id;
  Buffer<NodeId> kept = identity_order(new_id.size());
  std::erase_if(kept, [&](NodeId node) { return new_id[node] == kNone; });
  std::stable_sort(kept.begin(), kept.end(),
                   [&](NodeId left, NodeId right) { return new_id[left] < new_id[right]; });
  const bool merges = std::adjacent_find(kept.begin(), kept.end(), [&](NodeId left, NodeId right) {
                        return new_id[left] == new_id[right];
                      }) != kept.end();
  const Move move = plan_move(measurements, kept, new_id, merges);
  if (merges) {
    std::vector<NodeId> ends = subtree_ends(measurements.tree);
    ends.resize(merges_a_chain(reshaped, ends) ? ends.size() : 0);
    for_each(measurements.metrics.size(), [&](std::size_t index, unsigned /*worker*/) {
      MetricColumn& column = measurements.metrics[index];
      const auto merge = column.values.type() == Type::real ? merged<double> : merged<totals::Wide>;
      column.values =
          merge(column, move.to, measurements.node,
                column.metric.scope == Scope::inclusive ? ends : std::span<const NodeId>());
    });
    const Placement keys = Placement::from_order(move.source, measurements.rows());
    std::vector<MetricColumn> metrics = std::exchange(measurements.metrics, {});
    rearrange(measurements, keys);
    measurements.metrics = std::move(metrics);
  } else if (move.to.size < measurements.rows() ||
             !std::is_sorted(move.source.begin(), move.source.end())) {
    rearrange(measurements, move.to, for_each);
  }
  for (NodeId& node : measurements.node) {
    node = new_id[node];
  }
  measurements.tree = std::move(reshaped.tree);
}

}  // namespace coppice
