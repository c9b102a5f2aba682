#pragma once

// Relates rows up and down a canonical tree. Rows are related only within a lane: one profile's
// rank, thread and step, or one group of a table.

#include <span>

#include "coppice/model/measurements.hpp"

namespace coppice {

/// Rows sorted by node, at most one for each node and lane.
struct TreeRows {
  const CallTree& tree;
  std::span<const NodeId> node;
  std::span<const std::uint32_t> lane;  ///< Small numbers.

  std::size_t lanes() const;
};

/// For each node, the id after its last descendant.
std::vector<NodeId> subtree_ends(const CallTree& tree);

/// For each row, that of its nearest ancestor with a row in the lane; else kNone.
Buffer<Row> ancestor_rows(const TreeRows& rows);
/// As `ancestor_rows`, passing over the rows that lack a value in `column`.
Buffer<Row> ancestor_rows(const TreeRows& rows, const Column& column);

/// For each row, that of its parent, of its root, or of one given node; else kNone.
Buffer<Row> parent_rows(const TreeRows& rows);
Buffer<Row> root_rows(const TreeRows& rows);
Buffer<Row> rows_at(const TreeRows& rows, NodeId node);

/// An ancestor that has no row in a lane.
struct Gap {
  NodeId node;
  Row below;  ///< A row of that lane, further down.
};
std::vector<Gap> gaps_above(const TreeRows& rows);

/// Adds a row without values for each gap.
void fill_gaps(Measurements& measurements, const ForEach& for_each = in_turn);

/// A text column with the path of each marked node. Their length grows with the square of the
/// depth, so it throws UsageError past a limit of 1 GiB in all.
Column paths_of(const CallTree& tree, const Mask& nodes);

/// The nodes with this name or, failing that, this path. Throws UsageError if there is none.
std::vector<NodeId> nodes_named(const CallTree& tree, std::string_view name);
/// The node with this path or, failing that, name. Throws UsageError unless there is just one.
NodeId node_named(const CallTree& tree, std::string_view name);

}  // namespace coppice
