#pragma once

#include <memory>
#include <span>
#include <vector>

#include "coppice/parallel/communicator.hpp"

namespace coppice {

/// A column that is either someone else's or was made for the holder.
using ColumnView = std::shared_ptr<const Column>;
ColumnView borrow(const Column& column);
ColumnView own(Column column);

/// Moves rows from where their profiles lie to where their nodes do: each rank gets all rows of a
/// range of nodes, sorted by node and then as they were, lower ranks first. All of it is
/// collective.
class NodeExchange {
 public:
  /// `node` gives each of this rank's rows its node, and ascends. Rank r gets the nodes
  /// [starts[r], starts[r + 1]); without `starts`, ranges with about equal numbers of rows.
  NodeExchange(Communicator ranks, std::size_t nodes, std::span<const NodeId> node,
               std::vector<NodeId> starts = {});

  /// Over all ranks, node n has rows [offsets[n], offsets[n + 1]).
  std::span<const std::uint64_t> offsets() const { return offsets_; }
  /// The node of each row that this rank gets.
  Buffer<NodeId> nodes() const;

  /// A lone rank gets back the view that it gave.
  ColumnView move(ColumnView column) const;

 private:
  Communicator ranks_;
  std::vector<std::uint64_t> offsets_;
  NodeId first_node_ = 0;
  NodeId last_node_ = 0;
  std::vector<Row> cuts_;
  Placement arrivals_;
};

}  // namespace coppice
