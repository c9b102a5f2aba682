#include "cli/commands.hpp"
#include "cli/plans.hpp"

namespace coppice {

ExitStatus aggregate_command(const Arguments& arguments, const Communicator& ranks) {
  if (arguments.output.empty()) {
    throw UsageError("the path after -o is empty; is a shell variable not set?");
  }
  Plan plan = reading_plan(arguments);
  plan.reading.updated = arguments.update ? plan.output : "";
  plan.reading.prune = arguments.prune;
  plan.steps.push_back(statistics_step(arguments));
  return run_plan(std::move(plan), arguments, ranks);
}

}  // namespace coppice
