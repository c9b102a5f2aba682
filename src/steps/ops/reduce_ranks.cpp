#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "coppice/core/text.hpp"
#include "coppice/steps/common_options.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/samples.hpp"
#include "steps/run_size.hpp"

namespace coppice {
namespace {

struct Reduction {
  std::string_view name;
  Combine combine;
  std::string_view prefix;  // Of the metric in which a profiler has done it already.
};

constexpr std::array<Reduction, 4> kReductions{{{"min", Combine::min, "min#"},
                                                {"mean", Combine::mean, "avg#"},
                                                {"max", Combine::max, "max#"},
                                                {"sum", Combine::sum, "sum#"}}};
constexpr const Reduction& kMean = kReductions[1];
constexpr const Reduction& kMax = kReductions[2];

/// The same quantity under another reduction over ranks, or null.
const MetricColumn* sibling(const Measurements& perf, const Metric& metric,
                            const Reduction& other) {
  const bool is_reduced = std::any_of(kReductions.begin(), kReductions.end(), [&](const auto& own) {
    return metric.name.starts_with(own.prefix);
  });
  if (!is_reduced) {
    return nullptr;
  }
  const std::string name = std::string(other.prefix) + metric.name.substr(other.prefix.size());
  for (const MetricColumn& column : perf.metrics) {
    if (column.metric.name == name && column.metric.unit == metric.unit) {
      return &column;
    }
  }
  return nullptr;
}

/// Whether the profiler has reduced the metric over ranks: then its family has an additive mean.
bool is_reduced_already(const Measurements& perf, const Metric& metric) {
  const MetricColumn* mean = sibling(perf, metric, kMean);
  return mean != nullptr && mean->metric.additive;
}

Column ratio(const Column& over, const Column& under) {
  Buffer<double> values = over.reals();
  const Buffer<double> divisors = under.reals();
  for (std::size_t row = 0; row < values.size(); ++row) {
    values[row] = divisors[row] == 0 ? NAN : values[row] / divisors[row];
  }
  return Column::of_reals(values);
}

class Reducer {
 public:
  explicit Reducer(const Workspace& workspace)
      : ranks_(workspace.ranks()),
        perf_(workspace.ensemble.perf()),
        keys_(ranks_, perf_, Combine::mean),
        has_rank_(rows_with_values(perf_.axes[kRank])) {
    has_rank_.resize(perf_.rows());
  }

  /// Collective. A metric that some profiles have reduced may be by rank in others.
  bool is_by_rank(const MetricColumn& column) const {
    return ranks_.any(rows_of(column, true).values.count() > 0);
  }

  /// Null if the profiler has reduced the metric, but not in this way.
  ColumnView values(const MetricColumn& column, const Reduction& reduction) const {
    if (!is_reduced_already(perf_, column.metric)) {
      return keys_.values(column, reduction.combine);
    }
    const MetricColumn* done = sibling(perf_, column.metric, reduction);
    ColumnView given = done != nullptr ? own(*keys_.values(rows_of(*done, false))) : nullptr;
    if (!is_by_rank(column)) {
      return given;
    }
    Buffer<double> values = keys_.values(rows_of(column, true), reduction.combine)->reals();
    for (std::size_t index = 0; given && index < given->count(); ++index) {
      values[given->row_of(index)] = given->cells()[index].as_real(given->type());
    }
    return own(Column::of_reals(values));
  }

  std::optional<MetricColumn> reduced(const MetricColumn& column,
                                      const std::string& function) const {
    Metric metric{.name = fmt::format("{} ({})", column.label, function),
                  .scope = Scope::neither,
                  .combine = Combine::mean,
                  .additive = false};
    if (function == "imbalance") {
      const ColumnView greatest = values(column, kMax);
      return greatest
                 ? std::optional(MetricColumn{metric, "", ratio(*greatest, *values(column, kMean))})
                 : std::nullopt;
    }
    const Reduction& reduction =
        *std::find_if(kReductions.begin(), kReductions.end(),
                      [&](const auto& one) { return one.name == function; });
    const ColumnView result = values(column, reduction);
    metric.unit = column.metric.unit;
    metric.scope = column.metric.scope;
    metric.combine = reduction.combine;
    metric.additive = column.metric.additive && (function == "mean" || function == "sum");
    return result ? std::optional(MetricColumn{metric, "", *result}) : std::nullopt;
  }

  /// A row for each node and profile, with every metric's mean over ranks; no tree.
  Measurements collapsed() const {
    Measurements rows{.node = {keys_.node().begin(), keys_.node().end()},
                      .profile = {keys_.profile().begin(), keys_.profile().end()}};
    for (Column& axis : rows.axes) {
      axis.resize(rows.rows());
    }
    for (const MetricColumn& column : perf_.metrics) {
      rows.metrics.push_back({column.metric, column.label, *keys_.values(column)});
    }
    return rows;
  }

 private:
  /// The values of the rows that name a rank, or of the others.
  MetricColumn rows_of(const MetricColumn& column, bool with_rank) const {
    Column values(column.values.type(), column.values.size());
    for (std::size_t index = 0; index < column.values.count(); ++index) {
      if (const Row row = column.values.row_of(index); (has_rank_[row] != 0) == with_rank) {
        values.put(row, column.values.cells()[index]);
      }
    }
    return {column.metric, column.label, std::move(values)};
  }

  const Communicator& ranks_;
  const Measurements& perf_;
  PerProfile keys_;
  Mask has_rank_;
};

void reduce_ranks(const Options& options, const std::vector<std::string>& functions,
                  Workspace& workspace) {
  Measurements& perf = workspace.ensemble.perf();
  const bool has_ranks = workspace.ranks().any(perf.axes[kRank].count() > 0);
  const bool are_named = !metrics_in(options, "metrics", workspace).empty();
  const Reducer reducer(workspace);
  std::vector<MetricColumn> added;
  for (const MetricColumn* column : metrics_of(options, workspace)) {
    const bool is_reduced =
        is_reduced_already(perf, column->metric) && !reducer.is_by_rank(*column);
    if (is_reduced ? !are_named && !column->metric.name.starts_with(kMean.prefix) : !has_ranks) {
      if (are_named) {
        options.fail("metrics", in_quotes(column->label) + " has no values for single ranks");
      }
      continue;
    }
    for (const std::string& function : functions) {
      if (std::optional<MetricColumn> result = reducer.reduced(*column, function)) {
        added.push_back(std::move(*result));
      }
    }
  }
  if (added.empty()) {
    options.fail("",
                 "the profiles have no rows for single ranks, and no metrics that a profiler has "
                 "reduced over them in these ways");
  }
  if (has_ranks ||
      workspace.ranks().any(perf.axes[kThread].count() + perf.axes[kStep].count() > 0)) {
    note_averaged_ranks(workspace);
    Measurements collapsed = reducer.collapsed();
    collapsed.tree = std::move(perf.tree);
    perf = std::move(collapsed);
  }
  add_metrics(workspace, std::move(added));
}

Work prepare(const Options& options) {
  const std::vector<std::string> known{"min", "mean", "max", "sum", "imbalance"};
  std::vector<std::string> functions;
  for (const std::string& name : options.texts("functions")) {
    if (std::find(known.begin(), known.end(), lowered(name)) == known.end()) {
      options.fail("functions", unknown_name("function", name, known));
    }
    if (std::find(functions.begin(), functions.end(), lowered(name)) == functions.end()) {
      functions.push_back(lowered(name));
    }
  }
  return
      [options, functions](Workspace& workspace) { reduce_ranks(options, functions, workspace); };
}

}  // namespace

Op reduce_ranks_op() {
  return {
      .name = "reduce_ranks",
      .summary =
          "collapse each profile's ranks, adding their least, mean, greatest, sum and imbalance",
      .effect = Op::Effect::ensemble,
      .options = {kMetricsOption,
                  {"functions", Option::Form::texts, "min, mean, max, sum, imbalance",
                   "each adds a metric 'X (function)'; imbalance is max / mean"}},
      .details =
          "Leaves one row for each node and profile. Threads and time steps combine by each "
          "metric's rule, and every metric keeps its name for its mean over the ranks that have "
          "the node. The key coppice.averaged_ranks counts a profile's ranks and, if some node has "
          "fewer, the metric 'ranks with the node' those of each. Where the profiler has "
          "reduced ranks already, as in a spot profile, its own "
          "minimum, mean, maximum and sum are used.",
      .example = R"(metrics = ["Avg time/rank"]
functions = ["imbalance"])",
      .prepare = prepare,
  };
}

}  // namespace coppice
