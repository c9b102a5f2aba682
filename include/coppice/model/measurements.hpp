#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "coppice/core/arrange.hpp"
#include "coppice/core/for_each.hpp"
#include "coppice/model/call_tree.hpp"
#include "coppice/model/combine.hpp"
#include "coppice/model/metric.hpp"

namespace coppice {

/// Where in a run a row was measured.
enum Axis : std::uint8_t { kRank, kThread, kStep };
inline constexpr std::array<std::string_view, 3> kAxisNames{"rank", "thread", "step"};

/// A call tree and the rows measured on it. Only rows that exist are stored.
///
/// In an ensemble the rows are sorted by node, profile, rank, thread and step, and no two have the
/// same five keys. The tree and the metrics, though not their values, are the same on every rank.
struct Measurements {
  CallTree tree;
  Buffer<NodeId> node;
  Buffer<ProfileId> profile;  ///< Counted from this rank's first profile.
  std::array<Column, 3> axes{Column(Type::integer), Column(Type::integer), Column(Type::integer)};
  std::vector<MetricColumn> metrics;

  std::size_t rows() const { return node.size(); }
};

/// For sorted rows: node n has rows [offsets[n], offsets[n + 1]).
Runs node_offsets(std::span<const NodeId> node, std::size_t nodes);

/// Marks the nodes that have a row.
Mask nodes_with_rows(const Measurements& measurements);

/// The rows in the order of their keys; equal rows stay in their order.
Buffer<Row> key_order(const Measurements& measurements);
/// As `key_order`, for the rows that `order` lists.
void sort_by_keys(Buffer<Row>& order, const Measurements& measurements);

/// The runs of sorted rows that agree in node, profile and the first `axes` axes.
Runs equal_keys(const Measurements& measurements, std::size_t axes);

/// Numbers the combinations of profile, rank, thread and step in their order; gives each row's.
Buffer<std::uint32_t> lanes_of(const Measurements& measurements);

/// Moves and drops rows.
void rearrange(Measurements& measurements, const Placement& placement,
               const ForEach& for_each = in_turn);

/// The keys of the first row of each run, with only the first `axes` axes; no tree or metrics.
Measurements keys_of_runs(const Measurements& measurements, const Runs& runs, std::size_t axes);

/// One metric, combined over runs of rows by its own rule. A weighted mean that is additive is a
/// mean over ranks, of which the rows are parts: they add up.
Column combine_by_rule(const Measurements& measurements, const MetricColumn& column,
                       const Runs& runs);

/// The name of the metric that weighs the records of `metric`, in preference to `Metric::weight`.
std::string record_weight_name(std::string_view metric);

/// Sorts the rows and makes one of those with equal keys; `combine` gives each new column.
void combine_repeats(Measurements& measurements,
                     const std::function<Column(const MetricColumn&, const Runs&)>& combine,
                     const ForEach& for_each = in_turn);

}  // namespace coppice
