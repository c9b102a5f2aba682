#include <iostream>

#include "cli/commands.hpp"
#include "cli/plans.hpp"

namespace coppice {

ExitStatus table_command(const Arguments& arguments, const Communicator& ranks) {
  const std::string& name = arguments.table;
  const bool asks_for_statistics = !arguments.metrics.empty() || !arguments.statistics.empty() ||
                                   !arguments.by.empty() || !arguments.over_ranks.empty();
  if (asks_for_statistics && name != "stats") {
    throw UsageError("--metric, --stats, --by and --over-ranks shape only the table 'stats'");
  }
  const auto show = [&](const ResultFile& result) {
    print_table(std::cout, result, name, arguments.text);
  };
  if (!asks_for_statistics && show_stored(arguments, ranks, [&](const ResultFile& result) {
        const bool is_there = name != "stats" || result.has_table(name);
        if (is_there) {
          show(result);
        }
        return is_there;
      })) {
    return kDone;
  }

  Plan plan = reading_plan(arguments);
  // For a table that may not be there, all are made, so that the error can list them.
  const bool is_certain = name == "stats" || name == "perf" || name == "nodes" ||
                          name == "profiles" || name == "metadata" || name == "rejected";
  if (name == "stats" || !is_certain) {
    plan.steps.push_back(statistics_step(arguments));
  }
  if (is_certain) {
    plan.only_tables = {"nodes", "profiles", name};
  }
  return run_plan(std::move(plan), arguments, ranks, show);
}

}  // namespace coppice
