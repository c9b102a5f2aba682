#include "coppice/steps/samples.hpp"

#include <algorithm>

namespace coppice {

void agree_on_type(const Communicator& ranks, Column& column) {
  if (ranks.any(column.type() == Type::real) && column.type() != Type::real) {
    column = to_reals(column);
  }
}

PerProfile::PerProfile(const Communicator& ranks, const Measurements& rows, Combine over_ranks)
    : ranks_(ranks), rows_(rows), over_ranks_(over_ranks) {
  const bool has_own_axes = std::any_of(rows.axes.begin(), rows.axes.end(),
                                        [](const Column& axis) { return axis.count() > 0; });
  has_axes_ = ranks.any(has_own_axes);
  const auto reduce_to = [&](std::size_t axes, Runs& runs) {
    runs = equal_keys(keys(), axes);
    if (runs.size() == keys().rows() + 1) {
      runs = Runs();
    } else {
      reduced_ = keys_of_runs(keys(), runs, axes);
    }
  };
  if (has_own_axes) {
    reduce_to(1, by_rank_);
    reduce_to(0, by_profile_);
  }
}

ColumnView PerProfile::values(const MetricColumn& metric, Combine over_ranks) const {
  if (!has_axes_) {
    return borrow(metric.values);
  }
  // A rank that has nothing to combine still ends each stage with the type of the others.
  const auto agreed = [&](ColumnView values) {
    for (const Type wider : {Type::real, Type::natural}) {
      if (ranks_.any(values->type() == wider) && values->type() != wider &&
          values->type() != Type::real) {
        values = own(wider == Type::real
                         ? to_reals(*values)
                         : combine_runs(*values, identity_order(values->size() + 1), Combine::sum));
      }
    }
    return values;
  };
  const ColumnView values = agreed(
      by_rank_.empty() ? borrow(metric.values) : own(combine_by_rule(rows_, metric, by_rank_)));
  return agreed(by_profile_.empty() ? values : own(combine_runs(*values, by_profile_, over_ranks)));
}

Samples::Samples(const Workspace& workspace, const Grouping& grouping, Combine over_ranks)
    : workspace_(workspace),
      grouping_(grouping),
      per_profile_(workspace.ranks(), workspace.ensemble.perf(), over_ranks),
      exchange_(workspace.ranks(), workspace.ensemble.perf().tree.size(), per_profile_.node()) {
  Buffer<NodeId> nodes = exchange_.nodes();
  Buffer<std::uint32_t> groups;
  const bool leaves_some_out =
      workspace.ranks().any(std::find(grouping.group_of.begin(), grouping.group_of.end(), kNone) !=
                            grouping.group_of.end());
  if (grouping.size() > 1 || leaves_some_out) {
    const ColumnView spread_groups = spread(Column::of_ids(Type::natural, grouping.group_of));
    groups.assign(nodes.size(), 0);
    Buffer<Row> order(spread_groups->count());
    for (std::size_t index = 0; index < order.size(); ++index) {
      order[index] = spread_groups->row_of(index);
      groups[order[index]] = spread_groups->cells()[index].id();
    }
    sort_rows(order, groups);
    sort_rows(order, nodes);
    by_group_ = Placement::from_order(order, nodes.size());
    nodes = place(nodes, *by_group_);
    groups = place(groups, *by_group_);
  }
  for (Row row = 0; row < nodes.size(); ++row) {
    const std::uint32_t group = groups.empty() ? 0 : groups[row];
    if (row == 0 || nodes[row] != node_.back() || group != group_.back()) {
      node_.push_back(nodes[row]);
      group_.push_back(group);
      starts_.push_back(row);
    }
  }
  starts_.push_back(static_cast<Row>(nodes.size()));
}

ColumnView Samples::arranged(ColumnView column) const {
  column = exchange_.move(std::move(column));
  return by_group_ ? own(place(*column, *by_group_)) : column;
}

ColumnView Samples::values(const MetricColumn& metric) const {
  return arranged(per_profile_.values(metric));
}

ColumnView Samples::spread(const Column& per_profile) const {
  return arranged(own(gather(per_profile, per_profile_.profile())));
}

ColumnView Samples::profiles() const {
  return arranged(own(
      Column::of_ids(Type::profile, per_profile_.profile(), workspace_.ensemble.first_profile)));
}

Table Samples::keys(std::span<const Row> samples) const {
  Buffer<NodeId> nodes;
  Buffer<Row> groups;
  nodes.reserve(samples.size());
  groups.reserve(samples.size());
  for (const Row sample : samples) {
    nodes.push_back(node_[sample]);
    groups.push_back(group_[sample]);
  }
  Table table;
  table.add({.name = "node"}, Column::of_ids(Type::node, nodes));
  for (const TableColumn& key : grouping_.keys.columns) {
    table.add(key_field(key.field.name), gather(key.values, groups));
  }
  return table;
}

void Samples::for_ranges(
    const std::function<void(std::size_t, std::size_t, unsigned)>& task) const {
  // Waking threads costs as much as some thousands of values.
  constexpr std::size_t kFewestShared = 16384;
  const std::size_t ranges =
      starts_.back() < kFewestShared
          ? 1
          : std::min<std::size_t>(size(), std::size_t{workspace_.team.threads} * 32);
  workspace_.team.for_each(ranges, [&](std::size_t range, unsigned worker) {
    task(size() * range / ranges, size() * (range + 1) / ranges, worker);
  });
}

Field key_field(const std::string& key) {
  const bool is_taken = key == "node" || key == "path" || key == "names" || key == "profile";
  return {.name = is_taken ? key + " (metadata)" : key};
}

void check_width(std::size_t columns) {
  if (columns > 1'000'000) {
    throw UsageError(
        "the table would have " + std::to_string(columns) +
        " columns, and the limit is 1,000,000; name fewer metrics, or keep fewer nodes or groups");
  }
}

}  // namespace coppice
