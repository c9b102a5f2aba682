#include "coppice/steps/common_options.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/statistics.hpp"

namespace coppice {
namespace {

Work prepare(const Options& options) {
  return [options, statistics = statistics_of(options, {find_statistic("count")}),
          over_ranks = over_ranks_of(options)](Workspace& workspace) {
    const std::vector<const MetricColumn*> metrics = metrics_of(options, workspace);
    const Grouping grouping = grouping_of(options, workspace);
    const Samples samples(workspace, grouping, over_ranks);
    Table table = samples.keys();
    for (const MetricColumn* metric : metrics) {
      for (TableColumn& column : compute_statistics(workspace, samples, *metric, statistics)) {
        table.add(std::move(column.field), std::move(column.values));
      }
    }
    workspace.set_table(options.text("name"), std::move(table));
  };
}

}  // namespace

Op stats_op() {
  return {
      .name = "stats",
      .summary = "statistics of each metric at each node, over the profiles",
      .effect = Op::Effect::table,
      .options = {kMetricsOption,
                  {"functions", Option::Form::texts,
                   "count, min, max, sum, mean, median, var, std, p25, p75",
                   "the statistics; `coppice help statistics` lists them"},
                  kByOption,
                  kOverRanksOption},
      .details =
          "Writes a row for each node, or for each node and group, and a column "
          "<metric>_<function>. The count is always among them. Missing values are skipped.",
      .example = R"(metrics = ["Total time"]
functions = ["mean", "median", "p95"]
by = ["compiler"])",
      .prepare = prepare,
  };
}

}  // namespace coppice
