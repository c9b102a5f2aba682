#include "coppice/model/lineage.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"

namespace coppice {
namespace {

constexpr std::string_view kSeparator = " > ";

/// Calls `visit(node, first, last)` for the rows of each node that has some.
template <class Visit>
void for_each_node(std::span<const NodeId> node, const Visit& visit) {
  for (Row first = 0, last = 0; first < node.size(); first = last) {
    while (last < node.size() && node[last] == node[first]) {
      ++last;
    }
    visit(node[first], first, last);
  }
}

bool has_path(const CallTree& tree, NodeId node, std::string_view path) {
  while (path.ends_with(tree.name(node))) {
    path.remove_suffix(tree.name(node).size());
    node = tree.parent(node);
    if (node == kNone || !path.ends_with(kSeparator)) {
      return node == kNone && path.empty();
    }
    path.remove_suffix(kSeparator.size());
  }
  return false;
}

std::vector<NodeId> matching(const CallTree& tree, std::string_view text, bool prefer_path) {
  std::vector<NodeId> by_name;
  std::vector<NodeId> by_path;
  for (NodeId node = 0; node < tree.size(); ++node) {
    if (tree.name(node) == text) {
      by_name.push_back(node);
    }
    if (has_path(tree, node, text)) {
      by_path.push_back(node);
    }
  }
  if (!by_name.empty() || !by_path.empty()) {
    return by_name.empty() || (prefer_path && !by_path.empty()) ? by_path : by_name;
  }
  const bool is_path = text.find('>') != std::string_view::npos;
  const auto levels = static_cast<std::uint32_t>(std::count(text.begin(), text.end(), '>'));
  std::vector<std::string> known;
  for (NodeId node = 0; node < tree.size(); ++node) {
    if (!is_path || tree.depth(node) <= levels + 2) {
      known.push_back(is_path ? tree.path(node) : std::string(tree.name(node)));
    }
  }
  throw UsageError(unknown_name("node", text, known));
}

}  // namespace

std::size_t TreeRows::lanes() const {
  return lane.empty() ? 0 : std::size_t{*std::max_element(lane.begin(), lane.end())} + 1;
}

std::vector<NodeId> subtree_ends(const CallTree& tree) {
  std::vector<NodeId> ends(tree.size());
  for (auto node = static_cast<NodeId>(tree.size()); node-- > 0;) {
    ends[node] = std::max(ends[node], node + 1);
    if (tree.parent(node) != kNone) {
      ends[tree.parent(node)] = std::max(ends[tree.parent(node)], ends[node]);
    }
  }
  return ends;
}

Buffer<Row> ancestor_rows(const TreeRows& rows) {
  struct Open {
    NodeId end;
    Row first;
    Row last;
  };
  const std::vector<NodeId> ends = subtree_ends(rows.tree);
  Buffer<Row> deepest(rows.lanes(), kNone);
  Buffer<Row> ancestors(rows.node.size());
  std::vector<Open> open;
  for_each_node(rows.node, [&](NodeId node, Row first, Row last) {
    for (; !open.empty() && open.back().end <= node; open.pop_back()) {
      for (Row row = open.back().last; row-- > open.back().first;) {
        deepest[rows.lane[row]] = ancestors[row];
      }
    }
    for (Row row = first; row < last; ++row) {
      ancestors[row] = deepest[rows.lane[row]];
    }
    if (ends[node] > node + 1) {
      for (Row row = first; row < last; ++row) {
        deepest[rows.lane[row]] = row;
      }
      open.push_back({ends[node], first, last});
    }
  });
  return ancestors;
}

Buffer<Row> ancestor_rows(const TreeRows& rows, const Column& column) {
  Buffer<Row> ancestors = ancestor_rows(rows);
  if (!column.is_full()) {
    const Mask has_value = rows_with_values(column);
    for (Row& ancestor : ancestors) {
      ancestor = ancestor == kNone || has_value[ancestor] != 0 ? ancestor : ancestors[ancestor];
    }
  }
  return ancestors;
}

Buffer<Row> parent_rows(const TreeRows& rows) {
  Buffer<Row> parents = ancestor_rows(rows);
  for (Row row = 0; row < parents.size(); ++row) {
    if (parents[row] != kNone && rows.node[parents[row]] != rows.tree.parent(rows.node[row])) {
      parents[row] = kNone;
    }
  }
  return parents;
}

Buffer<Row> root_rows(const TreeRows& rows) {
  Buffer<Row> roots = ancestor_rows(rows);
  for (Row row = 0; row < roots.size(); ++row) {
    if (roots[row] != kNone) {
      roots[row] = roots[roots[row]];
    } else if (rows.tree.depth(rows.node[row]) == 0) {
      roots[row] = row;
    }
  }
  return roots;
}

Buffer<Row> rows_at(const TreeRows& rows, NodeId node) {
  Buffer<Row> row_of_lane(rows.lanes(), kNone);
  const auto [first, last] = std::equal_range(rows.node.begin(), rows.node.end(), node);
  for (auto row = static_cast<Row>(first - rows.node.begin()); row < last - rows.node.begin();
       ++row) {
    row_of_lane[rows.lane[row]] = row;
  }
  Buffer<Row> result(rows.lane.size());
  std::transform(rows.lane.begin(), rows.lane.end(), result.begin(),
                 [&](std::uint32_t lane) { return row_of_lane[lane]; });
  return result;
}

std::vector<Gap> gaps_above(const TreeRows& rows) {
  // In preorder, a lane has met exactly those ancestors that are not after its previous node.
  Buffer<NodeId> previous(rows.lanes(), kNone);
  std::vector<Gap> gaps;
  for (Row row = 0; row < rows.node.size(); ++row) {
    const NodeId met = std::exchange(previous[rows.lane[row]], rows.node[row]);
    for (NodeId node = rows.tree.parent(rows.node[row]);
         node != kNone && (met == kNone || node > met); node = rows.tree.parent(node)) {
      gaps.push_back({node, row});
    }
  }
  return gaps;
}

void fill_gaps(Measurements& measurements, const ForEach& for_each) {
  const std::vector<Gap> gaps =
      gaps_above({measurements.tree, measurements.node, lanes_of(measurements)});
  if (gaps.empty()) {
    return;
  }
  if (measurements.rows() + gaps.size() >= kNone) {
    throw Error("one rank has more than its limit of 4,294,967,294 rows; run with more ranks");
  }
  Buffer<Row> below;
  for (const Gap& gap : gaps) {
    below.push_back(gap.below);
    measurements.node.push_back(gap.node);
    measurements.profile.push_back(ProfileId{measurements.profile[gap.below]});
  }
  for (Column& axis : measurements.axes) {
    append(axis, gather(axis, below));
  }
  rearrange(measurements, Placement::from_order(key_order(measurements), measurements.rows()),
            for_each);
}

Column paths_of(const CallTree& tree, const Mask& nodes) {
  std::vector<std::uint64_t> lengths(tree.size());
  std::uint64_t total = 0;
  for (NodeId node = 0; node < tree.size(); ++node) {
    const NodeId parent = tree.parent(node);
    lengths[node] =
        (parent == kNone ? 0 : lengths[parent] + kSeparator.size()) + tree.name(node).size();
    total += nodes[node] != 0 ? lengths[node] : 0;
  }
  if (total > std::uint64_t{1} << 30U) {
    throw UsageError(
        "the call paths, written out, are longer than the limit of 1 GiB; keep fewer nodes first");
  }
  Column paths(Type::text, tree.size());
  std::string path;  // In preorder, the path before a node's starts with that of its parent.
  for (NodeId node = 0; node < tree.size(); ++node) {
    const NodeId parent = tree.parent(node);
    path.resize(parent == kNone ? 0 : lengths[parent]);
    path.append(parent == kNone ? "" : kSeparator).append(tree.name(node));
    if (nodes[node] != 0) {
      paths.put_text(node, path);
    }
  }
  return paths;
}

std::vector<NodeId> nodes_named(const CallTree& tree, std::string_view name) {
  return matching(tree, name, false);
}

NodeId node_named(const CallTree& tree, std::string_view name) {
  const std::vector<NodeId> nodes = matching(tree, name, true);
  if (nodes.size() > 1) {
    throw UsageError(fmt::format("{} nodes are called {}; give a whole path, such as '{}'",
                                 nodes.size(), in_quotes(name), printable(tree.path(nodes[0]))));
  }
  return nodes[0];
}

}  // namespace coppice
