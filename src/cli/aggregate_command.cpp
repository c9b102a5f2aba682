#include "cli/commands.hpp"
#include "cli/plans.hpp"
#include "coppice/core/text.hpp"

namespace coppice {
namespace {

void choose_part(std::string_view text, IngestOptions& reading) {
  const std::size_t slash = text.find('/');
  const std::uint64_t part = parse_natural(text.substr(0, slash)).value_or(0);
  reading.parts =
      slash == std::string_view::npos ? 0 : parse_natural(text.substr(slash + 1)).value_or(0);
  if (part == 0 || part > reading.parts) {
    throw UsageError("--part takes I/N with I from 1 to N, such as 3/8, not " + in_quotes(text));
  }
  reading.part = part - 1;
}

}  // namespace

ExitStatus aggregate_command(const Arguments& arguments, const Communicator& ranks) {
  if (arguments.output.empty()) {
    throw UsageError("the path after -o is empty; is a shell variable not set?");
  }
  Plan plan = reading_plan(arguments);
  plan.reading.updated = arguments.update ? plan.output : "";
  plan.reading.prune = arguments.prune;
  plan.steps.push_back(statistics_step(arguments));
  if (!arguments.part.empty()) {
    choose_part(arguments.part, plan.reading);
    plan.steps.clear();  // Checked, but left to the merge: a part may lack the names in them.
  }
  return run_plan(std::move(plan), arguments, ranks);
}

}  // namespace coppice
