#pragma once

#include <optional>

#include "coppice/parallel/node_exchange.hpp"
#include "coppice/steps/grouping.hpp"
#include "coppice/steps/options.hpp"

namespace coppice {

/// Collective. Makes a numeric column doubles on all ranks if it is on any.
void agree_on_type(const Communicator& ranks, Column& column);

/// One value for each node and profile, where the profiles lie: threads and time steps combine by
/// the metric's own rule, and then the ranks that have the node by `over_ranks`.
class PerProfile {
 public:
  PerProfile(const Communicator& ranks, const Measurements& rows, Combine over_ranks);

  /// The keys of the values, sorted by node and then profile.
  std::span<const NodeId> node() const { return keys().node; }
  std::span<const ProfileId> profile() const { return keys().profile; }

  Combine over_ranks() const { return over_ranks_; }

  /// Collective. `metric` has a value or none for each row given to the constructor.
  ColumnView values(const MetricColumn& metric) const { return values(metric, over_ranks_); }
  ColumnView values(const MetricColumn& metric, Combine over_ranks) const;

 private:
  const Measurements& keys() const { return reduced_ ? *reduced_ : rows_; }

  const Communicator& ranks_;
  const Measurements& rows_;
  Combine over_ranks_;
  bool has_axes_;
  Runs by_rank_;     // Empty if no rank has several rows.
  Runs by_profile_;  // Of the rows that `by_rank_` leaves; likewise.
  std::optional<Measurements> reduced_;
};

/// The samples that analyses work on: for each node and group, a value from each of its profiles.
///
/// One exchange gives every rank the whole samples of a range of nodes. Its rows are sorted by
/// node, group and profile, so a table with rows for each sample in turn is a distributed table
/// that is the same at any number of ranks. A sample exists if a profile of the group has the node.
class Samples {
 public:
  /// Collective. The workspace and the grouping must outlive it.
  Samples(const Workspace& workspace, const Grouping& grouping, Combine over_ranks);

  Combine over_ranks() const { return per_profile_.over_ranks(); }
  /// How many samples this rank has.
  std::size_t size() const { return node_.size(); }
  NodeId node(std::size_t sample) const { return node_[sample]; }
  std::uint32_t group(std::size_t sample) const { return group_[sample]; }
  /// A sample has the rows [first_row(sample), first_row(sample + 1)).
  Row first_row(std::size_t sample) const { return starts_[sample]; }
  /// The values of a sample in a column that `values` or `spread` gave.
  std::span<const Cell> cells(const Column& column, std::size_t sample) const {
    return column.cells_in(starts_[sample], starts_[sample + 1]);
  }

  /// Collective. A metric, with a row for each row of the samples.
  ColumnView values(const MetricColumn& metric) const;
  /// Collective. As `values`, for a column with a row for each of this rank's profiles.
  ColumnView spread(const Column& per_profile) const;
  /// Collective. Each row's profile, counted over all ranks.
  ColumnView profiles() const;

  /// The columns that name samples, `node` and the group's keys, with a row for each one listed.
  Table keys(std::span<const Row> samples) const;
  Table keys() const { return keys(identity_order(size())); }

  /// Calls `task` for ranges [first, last) of samples on this rank's threads. Not collective.
  void for_ranges(
      const std::function<void(std::size_t first, std::size_t last, unsigned worker)>& task) const;

 private:
  ColumnView arranged(ColumnView column) const;

  const Workspace& workspace_;
  const Grouping& grouping_;
  PerProfile per_profile_;
  NodeExchange exchange_;
  std::optional<Placement> by_group_;
  Buffer<NodeId> node_;
  Buffer<std::uint32_t> group_;
  Runs starts_;
};

/// The field of a metadata key in a table whose rows also name nodes or profiles.
Field key_field(const std::string& key);

/// Throws UsageError if a table would have more columns than the limit of 1,000,000.
void check_width(std::size_t columns);

}  // namespace coppice
