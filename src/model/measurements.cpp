#include "coppice/model/measurements.hpp"

#include <algorithm>
#include <numeric>

namespace coppice {
namespace {

/// Small numbers in the order of an axis' values; 0 where it has none.
Buffer<std::uint32_t> sort_keys(const Column& axis, std::size_t rows) {
  const std::span<const Cell> cells = axis.cells();
  std::vector<std::int64_t> distinct;
  if (std::any_of(cells.begin(), cells.end(), [&](Cell cell) { return cell.bits >= rows; })) {
    for (const Cell cell : cells) {
      if (distinct.empty() || distinct.back() != cell.integer()) {
        distinct.push_back(cell.integer());
      }
    }
    std::sort(distinct.begin(), distinct.end());
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  }
  Buffer<std::uint32_t> keys(rows, 0);
  for (std::size_t index = 0; index < cells.size(); ++index) {
    std::int64_t key = cells[index].integer();
    if (!distinct.empty()) {
      key = std::lower_bound(distinct.begin(), distinct.end(), key) - distinct.begin();
    }
    keys[axis.row_of(index)] = static_cast<std::uint32_t>(key + 1);
  }
  return keys;
}

const Column* find_by_name(const Measurements& measurements, std::string_view name) {
  for (const MetricColumn& column : measurements.metrics) {
    if (column.metric.name == name) {
      return &column.values;
    }
  }
  return nullptr;
}

}  // namespace

Runs node_offsets(std::span<const NodeId> node, std::size_t nodes) {
  Runs offsets(nodes + 1, 0);
  for (std::size_t row = 0; row < node.size(); ++row) {
    offsets[node[row] + 1] = static_cast<Row>(row + 1);
  }
  for (std::size_t next = 1; next < offsets.size(); ++next) {
    offsets[next] = std::max(offsets[next], offsets[next - 1]);
  }
  return offsets;
}

Mask nodes_with_rows(const Measurements& measurements) {
  Mask used(measurements.tree.size());
  for (const NodeId node : measurements.node) {
    used[node] = 1;
  }
  return used;
}

Buffer<Row> key_order(const Measurements& measurements) {
  Buffer<Row> order = identity_order(measurements.rows());
  sort_by_keys(order, measurements);
  return order;
}

void sort_by_keys(Buffer<Row>& order, const Measurements& measurements) {
  for (const Axis axis : {kStep, kThread, kRank}) {
    if (measurements.axes[axis].count() > 0) {
      sort_rows(order, sort_keys(measurements.axes[axis], measurements.rows()));
    }
  }
  sort_rows(order, measurements.profile);
  sort_rows(order, measurements.node);
}

Runs equal_keys(const Measurements& measurements, std::size_t axes) {
  const std::size_t rows = measurements.rows();
  std::vector<Buffer<std::uint32_t>> axis_keys;
  std::vector<const std::uint32_t*> keys{measurements.node.data(), measurements.profile.data()};
  for (const Column& axis : std::span(measurements.axes).first(axes)) {
    if (axis.count() > 0) {
      keys.push_back(axis_keys.emplace_back(sort_keys(axis, rows)).data());
    }
  }
  Runs starts;
  starts.reserve(rows + 1);
  for (Row row = 0; row < rows; ++row) {
    if (row == 0 || std::any_of(keys.begin(), keys.end(),
                                [row](const auto* key) { return key[row] != key[row - 1]; })) {
      starts.push_back(row);
    }
  }
  starts.push_back(static_cast<Row>(rows));
  return starts;
}

void rearrange(Measurements& measurements, const Placement& placement, const ForEach& for_each) {
  measurements.node = place(measurements.node, placement);
  measurements.profile = place(measurements.profile, placement);
  for (Column& axis : measurements.axes) {
    axis = place(axis, placement);
  }
  for_each(measurements.metrics.size(), [&](std::size_t index, unsigned /*worker*/) {
    Column& values = measurements.metrics[index].values;
    values = place(values, placement);
  });
}

Measurements keys_of_runs(const Measurements& measurements, const Runs& runs, std::size_t axes) {
  const std::span<const Row> firsts = std::span(runs).first(runs.size() - 1);
  Measurements keys;
  keys.node.reserve(firsts.size());
  keys.profile.reserve(firsts.size());
  for (const Row row : firsts) {
    keys.node.push_back(measurements.node[row]);
    keys.profile.push_back(measurements.profile[row]);
  }
  for (std::size_t axis = 0; axis < keys.axes.size(); ++axis) {
    if (axis < axes) {
      keys.axes[axis] = combine_runs(measurements.axes[axis], runs, Combine::first);
    }
    keys.axes[axis].resize(firsts.size());
  }
  return keys;
}

Column combine_by_rule(const Measurements& measurements, const MetricColumn& column,
                       const Runs& runs) {
  const Metric& metric = column.metric;
  if (metric.combine != Combine::mean || metric.weight.empty()) {
    return combine_runs(column.values, runs, metric.combine);
  }
  const Column unknown(Type::real, measurements.rows());
  const Column* weights = find_by_name(measurements, record_weight_name(metric.name));
  if (metric.additive) {
    return add_means(column.values, runs, weights);
  }
  weights = weights != nullptr ? weights : find_by_name(measurements, metric.weight);
  return combine_runs(column.values, runs, Combine::mean, weights != nullptr ? weights : &unknown);
}

std::string record_weight_name(std::string_view metric) {
  return "weight of " + std::string(metric);
}

void combine_repeats(Measurements& measurements,
                     const std::function<Column(const MetricColumn&, const Runs&)>& combine,
                     const ForEach& for_each) {
  const Buffer<Row> order = key_order(measurements);
  if (!std::is_sorted(order.begin(), order.end())) {
    rearrange(measurements, Placement::from_order(order, order.size()), for_each);
  }
  const Runs runs = equal_keys(measurements, kAxisNames.size());
  if (runs.size() == measurements.rows() + 1) {
    return;
  }
  std::vector<Column> combined(measurements.metrics.size());
  for_each(combined.size(), [&](std::size_t index, unsigned /*worker*/) {
    combined[index] = combine(measurements.metrics[index], runs);
  });
  Measurements result = keys_of_runs(measurements, runs, kAxisNames.size());
  result.tree = std::move(measurements.tree);
  result.metrics = std::move(measurements.metrics);
  for (std::size_t index = 0; index < combined.size(); ++index) {
    result.metrics[index].values = std::move(combined[index]);
  }
  measurements = std::move(result);
}

}  // namespace coppice
