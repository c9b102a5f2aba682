#include "steps/roofline/counted_work.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "coppice/core/enum_names.hpp"
#include "coppice/core/text.hpp"
#include "coppice/formats/work_metrics.hpp"
#include "coppice/machine/roofline.hpp"
#include "coppice/model/units.hpp"
#include "steps/default_metrics.hpp"
#include "steps/run_size.hpp"

namespace coppice {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
constexpr std::string_view kSlowestRank = "Max time/rank";
constexpr std::string_view kVtuneElapsed = "Elapsed Time";

void add_to(double& sum, double value) {
  if (!std::isnan(value)) {
    sum = std::isnan(sum) ? value : sum + value;
  }
}

/// Gives the rows that lack a value the one in `others`.
void fill_from(Buffer<double>& values, Buffer<double> others) {
  if (values.empty()) {
    values = std::move(others);
    return;
  }
  for (std::size_t row = 0; row < others.size(); ++row) {
    values[row] = std::isnan(values[row]) ? others[row] : values[row];
  }
}

/// Gives each row the sum of those below it: beside its own value, or else in place of it.
void add_up(Buffer<double>& values, std::span<const Row> ancestors, bool keeps_own) {
  Mask has_sum(keeps_own ? 0 : values.size());
  for (std::size_t row = values.size(); row-- > 0;) {
    const Row above = ancestors[row];
    if (above == kNone || std::isnan(values[row])) {
      continue;
    }
    if (!keeps_own && std::exchange(has_sum[above], 1) == 0) {
      values[above] = 0;
    }
    add_to(values[above], values[row]);
  }
}

/// Turns values of performance rows into those of CountedWork. Only `evaluate` is collective.
class Tally {
 public:
  explicit Tally(const Workspace& workspace)
      : workspace_(workspace), perf_(workspace.ensemble.perf()) {
    const bool has_axes = std::ranges::any_of(perf_.axes, &Column::count);
    if (has_axes) {
      runs_ = equal_keys(perf_, 0);
      Measurements keys = keys_of_runs(perf_, runs_, 0);
      node = std::move(keys.node);
      profile = std::move(keys.profile);
    } else {
      node = perf_.node;
      profile = perf_.profile;
    }
  }

  const MetricColumn* metric(std::string_view name) const {
    return find_metric(perf_.metrics, name);
  }

  /// Two versions of a profiler may give one alias to two names.
  std::vector<const MetricColumn*> all_called(std::string_view name) const {
    std::vector<const MetricColumn*> found;
    for (const MetricColumn& column : perf_.metrics) {
      if (column.label == name || column.metric.name == name || column.metric.alias == name) {
        found.push_back(&column);
      }
    }
    return found;
  }

  /// For each performance row; empty if there is no such metric.
  Buffer<double> values_called(std::string_view name) const {
    Buffer<double> values;
    for (const MetricColumn* column : all_called(name)) {
      fill_from(values, column->values.reals());
    }
    return values;
  }

  /// Undoes the mean over ranks that an earlier step has taken.
  Buffer<double> of_all_ranks(Buffer<double> values) const {
    const Ensemble& ensemble = workspace_.ensemble;
    const Buffer<double> ranks =
        first_number(ensemble, {kAveragedRanks}, Buffer<double>(ensemble.profiles(), 1));
    const Buffer<double> with_node = values_called(kRanksOfNode);
    for (std::size_t row = 0; row < values.size(); ++row) {
      values[row] *= std::fmin(value_at(with_node, row), ranks[perf_.profile[row]]);
    }
    return values;
  }

  /// For each performance row. A lone metric is converted to seconds or bytes.
  Buffer<double> evaluate(const Expression& expression) const {
    const std::span<const Reference> names = expression.references();
    const std::string_view text = trimmed(expression.text());
    const bool is_lone =
        names.size() == 1 && (text == names[0].name || text == "`" + names[0].name + "`");
    const MetricColumn* lone = is_lone ? metric(names[0].name) : nullptr;
    return lone != nullptr ? in_base_unit(*lone)
                           : RowNames(workspace_).evaluate_numbers(expression).reals();
  }

  static Buffer<double> in_base_unit(const MetricColumn& column) {
    Buffer<double> values = column.values.reals();
    if (const Unit unit = parse_unit(column.metric.unit); unit.numerator != unit.denominator) {
      std::ranges::transform(values, values.begin(), [&](double x) { return unit.to_base(x); });
    }
    return values;
  }

  /// That of the first of its metrics which has one.
  Scope scope_of(const Expression& expression) const {
    for (const Reference& name : expression.references()) {
      const MetricColumn* column = metric(name.name);
      if (column != nullptr && column->metric.scope != Scope::neither) {
        return column->metric.scope;
      }
    }
    return Scope::neither;
  }

  /// Work adds up over ranks, threads and steps, and then over the tree.
  Buffer<double> work(Buffer<double> values, Scope scope) {
    if (!runs_.empty()) {
      Buffer<double> sums(node.size(), kMissing);
      for (std::size_t run = 0; run < sums.size(); ++run) {
        for (Row row = runs_[run]; row < runs_[run + 1]; ++row) {
          add_to(sums[run], values[row]);
        }
      }
      values = std::move(sums);
    }
    if (scope != Scope::inclusive) {
      if (ancestors_.empty()) {
        ancestors_ = ancestor_rows({perf_.tree, node, profile});
      }
      add_up(values, ancestors_, scope == Scope::exclusive);
    }
    return values;
  }

  /// Time adds up within a thread, and the longest thread counts.
  Buffer<double> time(Buffer<double> values, Scope scope) const {
    if (scope == Scope::exclusive) {
      const Buffer<std::uint32_t> lanes = lanes_of(perf_);
      add_up(values, ancestor_rows({perf_.tree, perf_.node, lanes}), true);
    }
    if (runs_.empty()) {
      return values;
    }
    const Runs threads = equal_keys(perf_, kStep);
    Buffer<double> longest(node.size(), kMissing);
    for (std::size_t thread = 0, run = 0; thread + 1 < threads.size(); ++thread) {
      run += threads[thread] == runs_[run + 1] ? 1 : 0;
      double sum = kMissing;
      for (Row row = threads[thread]; row < threads[thread + 1]; ++row) {
        add_to(sum, values[row]);
      }
      longest[run] = std::fmax(longest[run], sum);
    }
    return longest;
  }

  /// Collective. A time that is the same all over a profile is that of the whole run, its roots.
  Buffer<double> time(const Expression& expression) const {
    const bool is_of_run = std::ranges::all_of(expression.references(), [&](const Reference& name) {
      return metric(name.name) == nullptr &&
             (name.name.starts_with("metadata.") ||
              workspace_.ensemble.metadata.find(name.name) != nullptr);
    });
    if (!is_of_run) {
      return time(evaluate(expression), scope_of(expression));
    }
    const Buffer<double> of_run = ProfileNames(workspace_).evaluate_numbers(expression).reals();
    Buffer<double> seconds(node.size());
    for (std::size_t row = 0; row < node.size(); ++row) {
      seconds[row] = perf_.tree.depth(node[row]) == 0 ? of_run[profile[row]] : kMissing;
    }
    return seconds;
  }

  Buffer<NodeId> node;
  Buffer<ProfileId> profile;

 private:
  const Workspace& workspace_;
  const Measurements& perf_;
  Runs runs_;  // Of the performance rows of a node and profile; empty if each has one.
  Buffer<Row> ancestors_;
};

Buffer<double> found_work(Tally& tally, std::string_view name) {
  const MetricColumn* column = tally.metric(name);
  return column == nullptr
             ? Buffer<double>()
             : tally.work(tally.of_all_ranks(Tally::in_base_unit(*column)), column->metric.scope);
}

/// RAJAPerf gives what one rank does in one repetition, and meaningless values above its kernels.
Buffer<double> found_per_repetition(Tally& tally, const Ensemble& ensemble, std::string_view name) {
  Buffer<double> values = tally.values_called(name);
  const Buffer<double> repetitions = tally.values_called("Reps");
  if (tally.all_called(name).empty() || tally.all_called("Reps").empty()) {
    return {};
  }
  const Buffer<double> slowest = tally.values_called(kSlowestRank);
  const Buffer<double> ranks = ranks_of_runs(ensemble);
  const Buffer<double> all = tally.of_all_ranks(repetitions);
  for (std::size_t row = 0; row < values.size(); ++row) {
    // A row with a time for the slowest rank stands for all ranks.
    values[row] *= std::isnan(value_at(slowest, row))
                       ? all[row]
                       : repetitions[row] * ranks[ensemble.perf().profile[row]];
  }
  return tally.work(std::move(values), Scope::neither);
}

/// VTune's summary gives rates of the whole run, in 10^9 a second.
Buffer<double> found_by_rate(Tally& tally, std::initializer_list<std::string_view> names) {
  const MetricColumn* elapsed = tally.metric(kVtuneElapsed);
  Buffer<double> values;
  for (const std::string_view name : names) {
    const MetricColumn* rate = tally.metric(name);
    if (elapsed == nullptr || rate == nullptr) {
      continue;
    }
    const Buffer<double> seconds = elapsed->values.reals();
    const Buffer<double> rates = rate->values.reals();
    values.resize(rates.size(), kMissing);
    for (std::size_t row = 0; row < rates.size(); ++row) {
      add_to(values[row], rates[row] * 1e9 * seconds[row]);
    }
  }
  return values.empty() ? values : tally.work(std::move(values), Scope::inclusive);
}

void find_flops(CountedWork& work, Tally& tally, const Ensemble& ensemble) {
  work.flops = found_work(tally, kFlopMetric);
  fill_from(work.flops, found_per_repetition(tally, ensemble, "Flops/Rep"));
  fill_from(work.flops, found_by_rate(tally, {"SP GFLOPS", "DP GFLOPS", "x87 GFLOPS"}));
  work.single_flops = found_work(tally, kSingleFlopMetric);
  fill_from(work.single_flops, found_by_rate(tally, {"SP GFLOPS"}));
  work.most_flops = found_work(tally, kMostFlopMetric);
}

void find_bytes(CountedWork& work, Tally& tally, const Workspace& workspace) {
  const auto add = [&](std::string_view level, Buffer<double> bytes) {
    if (workspace.ranks().any(!bytes.empty())) {
      work.levels.emplace_back(level);
      work.bytes.push_back(std::move(bytes));
    }
  };
  add(kCoreLevel, found_work(tally, kCoreBytesMetric));
  add("L2", found_work(tally, kL2BytesMetric));
  add("L3", found_work(tally, kL3BytesMetric));
  Buffer<double> bytes = found_work(tally, kMemoryBytesMetric);
  fill_from(bytes, found_per_repetition(tally, workspace.ensemble, "Bytes/Rep"));
  fill_from(bytes, found_by_rate(tally, {"DRAM GB/s average"}));
  add(kMainLevel, std::move(bytes));
}

/// Collective.
Buffer<double> found_time(const Tally& tally, const Workspace& workspace) {
  std::vector<const MetricColumn*> candidates;
  for (const std::vector<const MetricColumn*>& more :
       {tally.all_called(kElapsedMetric), tally.all_called(kVtuneElapsed),
        tally.all_called(kSlowestRank), default_metrics(workspace), tally.all_called("time")}) {
    std::ranges::copy_if(more, std::back_inserter(candidates), [&](const MetricColumn* column) {
      return std::ranges::count(candidates, column) == 0;
    });
  }
  Buffer<double> seconds;
  for (const MetricColumn* column : candidates) {
    if (column->label.starts_with(kSlowestRank) || parse_unit(column->metric.unit).base == "sec") {
      fill_from(seconds, tally.time(Tally::in_base_unit(*column), column->metric.scope));
    }
    if (!seconds.empty() && std::ranges::none_of(seconds, [](double x) { return std::isnan(x); })) {
      break;
    }
  }
  return seconds;
}

}  // namespace

WorkCounter::WorkCounter(Options options)
    : options_(std::move(options)),
      flops_(formulas("flops")),
      bytes_(formulas("bytes")),
      time_(formulas("time")) {
  for (const Formula& formula : flops_) {
    if (!formula.key.empty() && !enum_named<Precision>(kPrecisionNames, formula.key)) {
      options_.fail("flops", "the precisions are double and single, not " + in_quotes(formula.key));
    }
  }
  if (options_.has("scope")) {
    scope_ = static_cast<Scope>(options_.choice("scope", {"inclusive", "exclusive", "kernels"}));
  }
}

std::vector<WorkCounter::Formula> WorkCounter::formulas(std::string_view option) const {
  const Setting& given = options_.setting(option);
  const bool is_table = given.form == Setting::Form::table;
  std::vector<Formula> result;
  for (const Setting& setting : is_table ? std::span(given.items) : std::span(&given, 1)) {
    if (options_.has(option) && !setting.is_single()) {
      options_.fail(option, "write one expression, or a table of them");
    }
    // An unset `${name}` leaves nothing.
    if (!setting.text.empty()) {
      options_.blaming_at(setting, [&] {
        result.push_back({is_table ? setting.key : "", setting, Expression::parse(setting.text)});
      });
    }
  }
  return result;
}

std::vector<std::string> WorkCounter::named_levels() const {
  std::vector<std::string> levels;
  levels.reserve(bytes_.size());
  for (const Formula& formula : bytes_) {
    levels.emplace_back(formula.key.empty() ? kMainLevel : formula.key);
  }
  return levels;
}

CountedWork WorkCounter::count(const Workspace& workspace) const {
  const Ensemble& ensemble = workspace.ensemble;
  Tally tally(workspace);
  const auto work_of = [&](const Formula& formula) {
    return options_.blaming_at(formula.setting, [&] {
      const bool has_sum =
          std::ranges::any_of(formula.expression.references(),
                              [](const Reference& one) { return one.name.ends_with(" (sum)"); });
      Buffer<double> values = tally.evaluate(formula.expression);
      return tally.work(has_sum ? std::move(values) : tally.of_all_ranks(std::move(values)),
                        scope_.value_or(tally.scope_of(formula.expression)));
    });
  };
  CountedWork work{.levels = named_levels()};
  for (const Formula& formula : flops_) {
    const Buffer<double> values = work_of(formula);
    work.flops.resize(values.size(), kMissing);
    for (std::size_t row = 0; row < values.size(); ++row) {
      add_to(work.flops[row], values[row]);
    }
    if (formula.key == kPrecisionNames[kSingle]) {
      work.single_flops = values;
    }
  }
  if (flops_.empty()) {
    find_flops(work, tally, ensemble);
  }
  std::ranges::transform(bytes_, std::back_inserter(work.bytes), work_of);
  if (bytes_.empty()) {
    find_bytes(work, tally, workspace);
  }
  if (!workspace.ranks().any(!work.flops.empty() || !work.levels.empty())) {
    throw UsageError(
        "these profiles have no counts of flops or bytes that coppice knows; give `flops` and "
        "`bytes` as expressions of the metrics that `coppice info` lists");
  }
  work.seconds = time_.empty()
                     ? found_time(tally, workspace)
                     : options_.blaming("time", [&] { return tally.time(time_[0].expression); });
  work.node = std::move(tally.node);
  work.profile = std::move(tally.profile);
  return work;
}

}  // namespace coppice
