#include <iostream>

#include "cli/commands.hpp"
#include "cli/glance.hpp"
#include "cli/plans.hpp"
#include "coppice/core/text.hpp"
#include "coppice/job/job_file.hpp"

namespace coppice {

ExitStatus run_command(const Arguments& arguments, const Communicator& ranks) {
  Variables variables;
  for (const std::string& assignment : arguments.assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
      throw UsageError("--set takes NAME=VALUE, not " + in_quotes(assignment));
    }
    variables[assignment.substr(0, equals)] = assignment.substr(equals + 1);
  }
  Plan plan = read_job(ranks, arguments.job, variables);
  apply_flags(arguments, plan);
  if (arguments.check) {
    if (ranks.is_root()) {
      std::cout << describe(plan);
    }
    return kDone;
  }
  if (plan.inputs.empty() && !is_self_contained(plan)) {
    throw UsageError(printable(arguments.job) +
                     " has no input; name one after it, or add [[input]] with paths = [...]");
  }
  if (plan.output.empty()) {
    throw UsageError(printable(arguments.job) +
                     " has no output; pass -o RESULT.h5, or add [output] with path = \"...\"");
  }
  const ExitStatus status = run_plan(plan, arguments, ranks);
  if (!arguments.quiet) {
    ranks.on_root([&] { print_glances(std::cout, plan.output, plan.steps); });
  }
  return status;
}

}  // namespace coppice
