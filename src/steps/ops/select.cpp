#include <set>

#include "coppice/steps/op.hpp"
#include "coppice/steps/samples.hpp"

namespace coppice {
namespace {

void select_metrics(const Options& options, Workspace& workspace, const char* option, bool keep) {
  std::vector<MetricColumn>& metrics = workspace.ensemble.perf().metrics;
  std::set<std::string> named;
  for (const std::string& name : options.texts(option)) {
    named.insert(options.blaming(option, [&] { return metric_named(metrics, name).label; }));
  }
  const auto goes = [&](const MetricColumn& column) {
    return named.contains(column.label) != keep;
  };
  // Means cannot be combined over threads or time steps without their weights.
  std::set<std::string> weights;
  const std::array<Column, 3>& axes = workspace.ensemble.perf().axes;
  if (workspace.ranks().any(axes[kThread].count() + axes[kStep].count() > 0)) {
    for (const MetricColumn& column : metrics) {
      if (!goes(column) && !column.metric.additive) {
        weights.insert(column.metric.weight);
      }
    }
  }
  std::erase_if(metrics, [&](const MetricColumn& column) {
    return goes(column) && !weights.contains(column.metric.name);
  });
  if (metrics.empty()) {
    options.fail(option, "the step keeps no metric, so nothing is written");
  }
}

void select_metadata(const Options& options, Workspace& workspace, const char* option, bool keep) {
  std::set<std::string> named;
  for (const std::string& key : options.texts(option)) {
    options.blaming(option, [&] { metadata_named(workspace.ensemble, key); });
    named.insert(key);
  }
  std::erase_if(workspace.ensemble.metadata.columns, [&](const TableColumn& column) {
    return named.contains(column.field.name) != keep;
  });
}

Work prepare(const Options& options) {
  if (options.given().empty()) {
    options.fail("", "give 'metrics', 'metadata', 'drop_metrics' or 'drop_metadata'");
  }
  return [options](Workspace& workspace) {
    for (const auto& [option, keep] :
         {std::pair("metrics", true), std::pair("drop_metrics", false)}) {
      if (options.has(option)) {
        select_metrics(options, workspace, option, keep);
      }
    }
    for (const auto& [option, keep] :
         {std::pair("metadata", true), std::pair("drop_metadata", false)}) {
      if (options.has(option)) {
        select_metadata(options, workspace, option, keep);
      }
    }
  };
}

}  // namespace

Op select_op() {
  return {
      .name = "select",
      .summary = "keep or drop metrics and metadata keys",
      .effect = Op::Effect::ensemble,
      .options = {{"metrics", Option::Form::texts, "", "keep only these metrics"},
                  {"metadata", Option::Form::texts, "", "keep only these keys"},
                  {"drop_metrics", Option::Form::texts, "", "drop these metrics"},
                  {"drop_metadata", Option::Form::texts, "", "drop these keys"}},
      .details =
          "Selecting early makes the later steps faster and the result smaller. While there are "
          "threads or time steps, a count that weighs a kept mean stays too.",
      .example = R"(metrics = ["Avg time/rank", "Total time"]
metadata = ["application", "jobsize"])",
      .prepare = prepare,
  };
}

}  // namespace coppice
