#include "coppice/job/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <map>

#include "coppice/core/text.hpp"
#include "coppice/core/version.hpp"
#include "coppice/ingest/ingest.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/store/stored_ensemble.hpp"

namespace coppice {
namespace {

void label_profiles(Workspace& workspace, const Plan& plan,
                    std::span<const std::uint32_t> group_of) {
  std::map<std::string, Column> by_group;
  for (std::size_t group = 0; group < plan.labels.size(); ++group) {
    for (const Setting& label : plan.labels[group]) {
      const auto [text, kind] = metadata_of(label);
      by_group.try_emplace(label.key, Type::text, plan.labels.size())
          .first->second.put_text(group, text, kind);
    }
  }
  for (const auto& [key, values] : by_group) {
    overlay_metadata(workspace, key, gather(values, group_of));
  }
}

std::vector<Fact> provenance(const Plan& plan, const Team& team, const Outcome& outcome) {
  std::vector<Fact> facts{{"version", std::string(version())},
                          {"command", plan.command},
                          {"job", describe(plan)},
                          {"finished", std::int64_t{std::time(nullptr)}},
                          {"ranks", std::int64_t{team.ranks.size()}},
                          {"threads", std::int64_t{team.threads}},
                          {"skipped", static_cast<std::int64_t>(outcome.skipped)}};
  for (const auto& [phase, seconds] : outcome.clock.phases()) {
    facts.push_back({"seconds_" + phase, seconds});
  }
  return facts;
}

}  // namespace

std::string Outcome::summary() const {
  std::vector<std::string> phases;
  double total = 0;
  for (const auto& [phase, seconds] : clock.phases()) {
    phases.push_back(fmt::format("{} {:.3f}", phase, seconds));
    total += seconds;
  }
  return fmt::format("{}, {}, {} rejected, {} skipped; {:.3f} s ({})", counted(profiles, "profile"),
                     counted(nodes, "node"), rejected, skipped, total, fmt::join(phases, ", "));
}

Outcome run(const Plan& plan, const Team& team) {
  Outcome outcome;
  ResultWriter writer(team.ranks, plan.output, plan.compress);
  outcome.clock.finish("open");

  Ingested ingested = ingest(team, plan.inputs, plan.reading, outcome.clock);
  Workspace workspace{team, std::move(ingested.ensemble)};
  label_profiles(workspace, plan, ingested.group_of);
  for (const Step& step : plan.steps) {
    step.run(workspace);
    outcome.clock.finish(step.op);
  }
  workspace.finish();
  outcome.profiles = workspace.ensemble.all_profiles;
  outcome.nodes = workspace.ensemble.perf().tree.size();
  outcome.rejected = ingested.rejected_now;
  outcome.skipped = ingested.skipped;
  outcome.regressions = workspace.regressions;

  const auto is_wanted = [&](std::string_view table) {
    return plan.only_tables.empty() || std::find(plan.only_tables.begin(), plan.only_tables.end(),
                                                 table) != plan.only_tables.end();
  };
  write_ensemble(writer, team.ranks, workspace.ensemble, is_wanted);
  workspace.set_table("rejected", std::move(ingested.rejected));
  for (const NamedTable& named : workspace.tables) {
    if (is_wanted(named.name)) {
      writer.write(named.name, named.table);
    }
  }
  outcome.clock.finish("write");
  outcome.result = writer.commit(provenance(plan, team, outcome));
  outcome.clock.finish("sync");
  return outcome;
}

}  // namespace coppice
