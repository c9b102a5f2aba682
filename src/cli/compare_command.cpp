#include <algorithm>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/plans.hpp"
#include "cli/progress.hpp"
#include "cli/verdict_view.hpp"
#include "coppice/core/cell_index.hpp"
#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/ingest/ingest.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/steps/names.hpp"
#include "coppice/steps/verdict.hpp"

namespace coppice {
namespace {

constexpr const char* kInBase = "in BASE";
constexpr const char* kInNew = "in NEW";

Step compare_step(const Arguments& arguments) {
  const Comparison& comparison = arguments.comparison;
  Setting step{.items = {Setting::of_text("op", "compare"),
                         Setting::of_text("base", std::string("`") + kInBase + "` == 1"),
                         Setting::of_text("new", std::string("`") + kInNew + "` == 1"),
                         Setting::of_texts("metrics", arguments.metrics),
                         Setting::of_texts("by", arguments.by),
                         Setting::of_texts("higher_is_better", comparison.higher_is_better),
                         Setting::of_texts("lower_is_better", comparison.lower_is_better)}};
  for (const auto& [key, value] :
       {std::pair("alpha", &comparison.alpha), std::pair("min_change", &comparison.min_change),
        std::pair("min_difference", &comparison.min_difference),
        std::pair("over_ranks", &arguments.over_ranks)}) {
    if (!value->empty()) {
      step.items.push_back(Setting::of_text(key, *value));
    }
  }
  return make_step(step);
}

/// What tells each of this rank's runs from all others.
Buffer<Cell> identities(const Ensemble& ensemble) {
  Buffer<Cell> hashes(ensemble.profiles());
  for (std::size_t profile = 0; profile < hashes.size(); ++profile) {
    const Origin origin = origin_at(ensemble.origins, profile);
    hashes[profile].bits = hash_with(hash_bytes(display_name(origin)), origin.hash);
  }
  return hashes;
}

/// Marks the profiles that one of the inputs reaches. A profile that both reach is credited to
/// only one, so the input is then read again by itself.
Mask members_of(std::uint32_t input, const Team& team, const Plan& plan, const Ingested& both,
                PhaseClock& clock) {
  Mask members(both.group_of.size());
  if (both.repeated == 0 || plan.inputs.size() == 1) {
    std::ranges::transform(both.group_of, members.begin(), [&](std::uint32_t group) {
      return group == input || plan.inputs.size() == 1;
    });
    return members;
  }
  const Ensemble alone = ingest(team, {&plan.inputs[input], 1}, plan.reading, clock).ensemble;
  const auto of_all_ranks = [&](Buffer<Cell> own) {
    return team.ranks.all_gather(Column(Type::natural, std::move(own)));
  };
  // A run that has moved is in `both` under its other name, so only its bytes tell it.
  const Buffer<Cell> read = identities(both.ensemble);
  const Column all_read = of_all_ranks(read);
  const CellIndex present(all_read.cells());
  Buffer<Cell> marks = identities(alone);
  for (std::size_t profile = 0; profile < marks.size(); ++profile) {
    if (!present.contains(marks[profile])) {
      marks[profile].bits = origin_at(alone.origins, profile).hash;
    }
  }
  const Column all_marks = of_all_ranks(std::move(marks));
  const CellIndex known(all_marks.cells());
  for (std::size_t profile = 0; profile < members.size(); ++profile) {
    const bool is_member = known.contains(read[profile]) ||
                           known.contains({origin_at(both.ensemble.origins, profile).hash});
    members[profile] = is_member ? 1 : 0;
  }
  return members;
}

void mark_side(Workspace& workspace, const std::string& key, const Mask& members,
               const std::optional<Expression>& condition) {
  const Mask chosen = condition ? ProfileNames(workspace).select(*condition) : members;
  Column marks(Type::integer);
  bool has_any = false;
  for (std::size_t profile = 0; profile < members.size(); ++profile) {
    const bool is_in = members[profile] != 0 && chosen[profile] != 0;
    marks.push({is_in ? 1U : 0U});
    has_any |= is_in;
  }
  if (!workspace.ranks().any(has_any)) {
    if (condition) {
      throw UsageError("no profile " + key + " meets the condition " +
                       in_quotes(condition->text()));
    }
    throw InputError("there is no profile " + key + "; check its path");
  }
  set_metadata(workspace, key, marks);
}

std::optional<Expression> condition_in(const std::optional<std::string>& text) {
  return text ? std::optional(Expression::parse(*text)) : std::nullopt;
}

}  // namespace

ExitStatus compare_command(const Arguments& arguments, const Communicator& ranks) {
  Plan plan = reading_plan(arguments);
  plan.add(compare_step(arguments));
  const std::optional<Expression> base = condition_in(arguments.comparison.base);
  const std::optional<Expression> now = condition_in(arguments.comparison.now);
  plan.inputs[1].group = 1;
  plan.inputs.resize(plan.inputs[0].text == plan.inputs[1].text ? 1 : 2);
  Progress progress;
  if (!arguments.quiet) {
    plan.reading.progress = [&](double share) { progress.show(share); };
  }

  const Team team(ranks, arguments.threads);
  Outcome outcome;
  Ingested ingested = ingest(team, plan.inputs, plan.reading, outcome.clock);
  const Mask in_base = members_of(0, team, plan, ingested, outcome.clock);
  const Mask in_new = members_of(1, team, plan, ingested, outcome.clock);
  Workspace workspace{team, std::move(ingested.ensemble)};
  mark_side(workspace, kInBase, in_base, base);
  mark_side(workspace, kInNew, in_new, now);
  for (const Step& step : plan.steps) {
    step.run(workspace);
    outcome.clock.finish(step.op);
  }

  const Table table = ranks.gather(workspace.find_table("compare")->table);
  const Column& verdicts = table.at("verdict");
  outcome.regressions = ranks.sum(std::ranges::count_if(verdicts.cells(), [&](Cell cell) {
    return verdicts.text_of(cell) == name_of(Verdict::regression);
  }));
  outcome.profiles = workspace.ensemble.all_profiles;
  outcome.nodes = workspace.ensemble.perf().tree.size();
  outcome.rejected = ingested.rejected_now;
  outcome.skipped = ingested.skipped;
  ranks.on_root([&] {
    log_info("read " + outcome.summary());
    print_verdicts(std::cout, table, workspace.ensemble.perf().tree, arguments);
  });
  return status_after(plan, outcome);
}

}  // namespace coppice
