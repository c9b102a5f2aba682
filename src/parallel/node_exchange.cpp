#include "coppice/parallel/node_exchange.hpp"

#include <algorithm>
#include <numeric>

#include "coppice/core/error.hpp"

namespace coppice {

ColumnView borrow(const Column& column) { return {ColumnView(), &column}; }

ColumnView own(Column column) { return std::make_shared<const Column>(std::move(column)); }

NodeExchange::NodeExchange(Communicator ranks, std::size_t nodes, std::span<const NodeId> node,
                           std::vector<NodeId> starts)
    : ranks_(std::move(ranks)), offsets_(nodes + 1) {
  for (auto first = node.begin(); first != node.end();) {
    auto last = first + 1;
    for (std::ptrdiff_t leap = 1; last != node.end() && *last == *first; leap *= 2) {
      last = std::upper_bound(last, last + std::min(leap, node.end() - last), *first);
    }
    offsets_[*first + 1] = last - first;
    first = last;
  }
  ranks_.sum(offsets_);
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());

  // A node goes to the rank whose even share of the rows holds its middle.
  starts.resize(starts.empty() ? 1 : ranks_.size());
  for (NodeId next = 0; std::ssize(starts) < ranks_.size();) {
    const std::uint64_t boundary = offsets_.back() * starts.size() / ranks_.size();
    while (next < nodes && std::midpoint(offsets_[next], offsets_[next + 1]) < boundary) {
      ++next;
    }
    starts.push_back(next);
  }
  starts.push_back(static_cast<NodeId>(nodes));
  for (std::size_t rank = 0; rank < starts.size(); ++rank) {
    if (rank > 0 && offsets_[starts[rank]] - offsets_[starts[rank - 1]] >= kNone) {
      throw Error("the nodes of one rank have more than the limit of 4,294,967,294 rows");
    }
    cuts_.push_back(std::lower_bound(node.begin(), node.end(), starts[rank]) - node.begin());
  }
  first_node_ = starts[ranks_.rank()];
  last_node_ = starts[ranks_.rank() + 1];

  if (ranks_.size() > 1) {
    arrivals_.destination = ranks_.exchange(node, cuts_);
    arrivals_.size = arrivals_.destination.size();
    std::vector<std::uint64_t> next(offsets_);
    for (Row& row : arrivals_.destination) {
      row = static_cast<Row>(next[row]++ - offsets_[first_node_]);
    }
  }
}

Buffer<NodeId> NodeExchange::nodes() const {
  Buffer<NodeId> nodes;
  nodes.reserve(offsets_[last_node_] - offsets_[first_node_]);
  for (NodeId node = first_node_; node < last_node_; ++node) {
    nodes.insert(nodes.end(), offsets_[node + 1] - offsets_[node], node);
  }
  return nodes;
}

ColumnView NodeExchange::move(ColumnView column) const {
  if (ranks_.size() == 1) {
    return column;
  }
  return own(place(ranks_.exchange(*column, cuts_), arrivals_));
}

}  // namespace coppice
