#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/plans.hpp"
#include "cli/tree_view.hpp"
#include "coppice/core/text.hpp"
#include "coppice/stats/statistic.hpp"
#include "coppice/steps/common_options.hpp"
#include "coppice/steps/samples.hpp"
#include "coppice/store/stored_ensemble.hpp"
#include "model/metric_ranking.hpp"
#include "steps/default_metrics.hpp"

namespace coppice {
namespace {

bool wants_color(const Arguments& arguments) {
  const char* refusal = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  // Open MPI gives its ranks a terminal even where its own output goes to a file.
  const bool is_terminal =
      ::isatty(STDOUT_FILENO) != 0 && std::getenv("OMPI_COMM_WORLD_RANK") == nullptr;
  return arguments.color == "always" ||
         (arguments.color == "auto" && is_terminal && (refusal == nullptr || *refusal == '\0') &&
          (terminal == nullptr || std::string_view(terminal) != "dumb"));
}

const MetricColumn& chosen_metric(const Arguments& arguments, const ResultFile& result,
                                  std::span<const MetricColumn> metrics) {
  if (!arguments.metric.empty()) {
    return metric_named(metrics, arguments.metric);
  }
  const MetricColumn* stored = find_metric(metrics, result.provenance("main_metric"));
  return stored != nullptr && is_additive_time(stored->metric) ? *stored : main_metric(metrics);
}

/// False if the table `stats` lacks what is wanted, or has it only for groups.
bool print_tree(const ResultFile& result, const MetricColumn& metric, const Arguments& arguments,
                Combine over_ranks) {
  const StoredTable stats = result.has_table("stats") ? result.table("stats") : StoredTable();
  const std::string statistic = find_statistic(arguments.statistic).name;
  const StoredColumn* column = stats.find(metric.label + "_" + statistic);
  if (column == nullptr || column->field().native != metric.metric.name ||
      column->field().combine != name_of(over_ranks) || stats.columns.size() < 2 ||
      stats.columns[1].field().statistic.empty()) {
    return false;
  }
  const CallTree tree = read_tree(result);
  const Column nodes = stats.at("node", Type::node).read(0, stats.rows);
  const Buffer<double> stored = column->read(0, stats.rows).reals();
  std::vector<double> values(tree.size(), NAN);
  for (std::size_t index = 0; index < nodes.count(); ++index) {
    if (nodes.cells()[index].bits >= values.size()) {
      damaged_result("a row has no valid node");
    }
    values[nodes.cells()[index].id()] = stored[nodes.row_of(index)];
  }
  const std::string& unit = column->field().unit;
  std::cout << printable(fmt::format("{}{}: {} of {}", metric.label,
                                     unit.empty() ? "" : " in " + unit, statistic,
                                     counted(result.table("profiles").rows, "profile")))
            << "\n\n";
  draw_tree(std::cout, tree, values, arguments.depth.value_or(kMaxDepth), wants_color(arguments));
  return true;
}

}  // namespace

ExitStatus tree_command(const Arguments& arguments, const Communicator& ranks) {
  Arguments narrowed = arguments;
  narrowed.statistics = {arguments.statistic};
  Step step = statistics_step(narrowed);
  const Combine over_ranks = over_ranks_of(step.options);
  if (show_stored(arguments, ranks, [&](const ResultFile& result) {
        const std::vector<MetricColumn> metrics = read_metrics(result.table("perf"));
        return print_tree(result, chosen_metric(arguments, result, metrics), arguments, over_ranks);
      })) {
    return kDone;
  }

  // Which metric to show is known only once the profiles are read.
  MetricColumn shown;
  step.work = [&](Workspace& workspace) {
    const MetricColumn& metric =
        arguments.metric.empty()
            ? default_metric(workspace)
            : metric_named(workspace.ensemble.perf().metrics, arguments.metric);
    shown = {.metric = metric.metric, .label = metric.label};
    narrowed.metrics = {metric.label};
    statistics_step(narrowed).work(workspace);
  };
  Plan plan = reading_plan(arguments);
  plan.steps.push_back(std::move(step));
  plan.only_tables = {"nodes", "profiles", "stats"};
  return run_plan(std::move(plan), arguments, ranks, [&](const ResultFile& result) {
    print_tree(result, shown, arguments, over_ranks);
  });
}

}  // namespace coppice
