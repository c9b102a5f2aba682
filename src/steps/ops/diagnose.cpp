#include "coppice/core/text.hpp"
#include "coppice/steps/common_options.hpp"
#include "coppice/steps/op.hpp"
#include "model/metric_ranking.hpp"
#include "steps/diagnosis/diagnosis.hpp"
#include "steps/twins.hpp"

namespace coppice {
namespace {

/// The metrics that may be a profile's time, the best first: formats differ in what they call it.
std::vector<const MetricColumn*> time_metrics(const Options& options, const Workspace& workspace) {
  const std::vector<MetricColumn>& metrics = workspace.ensemble.perf().metrics;
  std::vector<const MetricColumn*> ranked;
  const auto add = [&](const MetricColumn& column) {
    if (const MetricColumn* twin = needed_twin(workspace.ensemble, column)) {
      ranked.push_back(twin);
    }
    ranked.push_back(&column);
  };
  if (!options.text("metric").empty()) {
    const MetricColumn& metric = metric_of(options, workspace);
    if (!metric.metric.additive || metric.metric.scope == Scope::neither) {
      options.fail("metric",
                   in_quotes(metric.label) + " does not add up across nodes; name a time");
    }
    add(metric);
    return ranked;
  }
  for (const MetricColumn& column : metrics) {
    if (column.metric.name == "CPU Time") {
      add(column);
    }
  }
  for (const MetricColumn* column : ranked_metrics(metrics)) {
    // After a metric that every row has, no other is needed.
    if ((ranked.empty() || !ranked.back()->values.is_full()) && column->metric.additive &&
        column->metric.scope != Scope::neither && !column->metric.name.starts_with("Task ")) {
      add(*column);
    }
  }
  return ranked;
}

Work prepare(const Options& options) {
  const auto rules = std::make_shared<const Rules>(options);
  const Thresholds thresholds{options.number("threshold", 0, 1),
                              options.number("least_task", 0, 1e6)};
  return [options, rules, thresholds](Workspace& workspace) {
    const Ensemble& ensemble = workspace.ensemble;
    const auto task_metric = [&](std::string_view key) {
      return options.blaming(key, [&] {
        return options.has(key) ? &metric_named(ensemble.perf().metrics, options.text(key))
                                : metric_called(ensemble.perf(), options.text(key));
      });
    };
    const DiagnosisInputs inputs{time_metrics(options, workspace), task_metric("task_time"),
                                 task_metric("task_count"),
                                 ensemble.metadata.find(options.text("threads"))};
    if (options.has("threads")) {
      options.blaming("threads", [&] { metadata_named(ensemble, options.text("threads")); });
    }
    workspace.ranks().together(
        [&] { diagnose(workspace, options.text("name"), inputs, *rules, thresholds); });
  };
}

}  // namespace

Op diagnose_op() {
  return {
      .name = "diagnose",
      .summary = "split each profile's time into your code, waiting, overhead and unknown",
      .effect = Op::Effect::table,
      .options =
          {{"metric", Option::Form::text, "", "the time; else the best that each profile has"},
           {"rules", Option::Form::text, "",
            "a TOML file of rules to try before the built-in ones"},
           {"threshold", Option::Form::number, "0.1",
            "the share of the time that is worth a finding"},
           {"task_time", Option::Form::text, "Task Time", "the metric with the time of tasks"},
           {"task_count", Option::Form::text, "Task Count", "the metric that counts them"},
           {"threads", Option::Form::text, "Total Thread Count", "the key that counts threads"},
           {"least_task", Option::Form::number, "0.0001",
            "a task is too small below so many seconds for each thread"}},
      .details =
          "Writes a row for each profile: profile, metric, unit, total, user, waiting, overhead, "
          "unknown, runtime_share, user_at_most, vtune_effective, vtune_spin, vtune_overhead, "
          "imbalance, mean_task and threads. NAME_families divides the time by family and class, "
          "NAME_callers charges waiting and overhead to the nearest caller of yours, and "
          "NAME_findings has each finding as a sentence with advice.",
      .example = R"(threshold = 0.05)",
      .prepare = prepare,
      .more_tables = {"_families", "_callers", "_findings"},
  };
}

}  // namespace coppice
