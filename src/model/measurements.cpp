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

/// What tells rows apart, the weightiest first: node, profile, and those of the first `axes` that
/// have values.
class Keys {
 public:
  Keys(const Measurements& measurements, std::size_t axes)
      : columns{measurements.node, measurements.profile} {
    for (const Column& axis : std::span(measurements.axes).first(axes)) {
      if (axis.count() > 0) {
        columns.emplace_back(of_axes_.emplace_back(sort_keys(axis, measurements.rows())));
      }
    }
  }

  bool is_before(Row left, Row right) const {
    for (const std::span<const std::uint32_t> keys : columns) {
      if (keys[left] != keys[right]) {
        return keys[left] < keys[right];
      }
    }
    return false;
  }

  std::vector<std::span<const std::uint32_t>> columns;

 private:
  std::vector<Buffer<std::uint32_t>> of_axes_;
};

/// Splits lanes by their rows' keys. The new lanes are numbered without gaps, by old lane and key.
void split_lanes(Buffer<std::uint32_t>& lanes, std::span<const std::uint32_t> keys) {
  std::vector<std::uint64_t> starts(std::size_t{std::ranges::max(lanes)} + 2);
  for (std::size_t row = 0; row < lanes.size(); ++row) {
    starts[lanes[row] + 1] = std::max(starts[lanes[row] + 1], std::uint64_t{keys[row]} + 1);
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const auto place_of = [&](Row row) { return starts[lanes[row]] + keys[row]; };
  if (starts.back() <= 4 * lanes.size()) {
    Mask is_used(starts.back());
    for (Row row = 0; row < lanes.size(); ++row) {
      is_used[place_of(row)] = 1;
    }
    const Placement numbers = Placement::keeping(is_used);
    for (Row row = 0; row < lanes.size(); ++row) {
      lanes[row] = numbers.destination[place_of(row)];
    }
    return;
  }
  Buffer<Row> order = identity_order(lanes.size());
  sort_rows(order, keys);
  sort_rows(order, lanes);
  std::uint64_t latest = place_of(order[0]);
  std::uint32_t lane = 0;
  for (const Row row : order) {
    lane += place_of(row) != latest ? 1 : 0;
    latest = place_of(row);
    lanes[row] = lane;
  }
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
  const Keys keys(measurements, kAxisNames.size());
  const auto sort_by_first = [&](std::size_t count) {
    while (count-- > 0) {
      sort_rows(order, keys.columns[count]);
    }
  };
  const auto is_sorted = [&] {
    return std::ranges::is_sorted(order,
                                  [&](Row left, Row right) { return keys.is_before(left, right); });
  };
  if (is_sorted()) {
    return;
  }
  // A profile's rows of one node mostly come in the order of the axes, which are slow to sort by.
  sort_by_first(2);
  if (keys.columns.size() > 2 && !is_sorted()) {
    sort_by_first(keys.columns.size());
  }
}

Runs equal_keys(const Measurements& measurements, std::size_t axes) {
  const std::size_t rows = measurements.rows();
  const Keys keys(measurements, axes);
  Mask differs(rows);
  for (const std::span<const std::uint32_t> key : keys.columns) {
    std::uint8_t* const marks = differs.data();
    for (std::size_t row = 1; row < rows; ++row) {
      marks[row] |= key[row] != key[row - 1] ? 1 : 0;
    }
  }
  Runs starts(std::ranges::count(differs, 1) + (rows > 0 ? 2 : 1), 0);
  for (Row row = 1, run = 1; row < rows; run += differs[row++]) {
    starts[run] = row;
  }
  starts.back() = static_cast<Row>(rows);
  return starts;
}

Buffer<std::uint32_t> lanes_of(const Measurements& measurements) {
  Buffer<std::uint32_t> lanes = measurements.profile;
  for (const Column& axis : measurements.axes) {
    if (axis.count() > 0) {
      split_lanes(lanes, sort_keys(axis, lanes.size()));
    }
  }
  return lanes;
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
