#include "coppice/job/run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <filesystem>
#include <map>
#include <set>

#include "coppice/core/text.hpp"
#include "coppice/core/version.hpp"
#include "coppice/ingest/ingest.hpp"
#include "coppice/io/output_lock.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/store/stored_ensemble.hpp"
#include "job/overwrite.hpp"
#include "steps/default_metrics.hpp"

namespace coppice {
namespace {

void label_profiles(Workspace& workspace, const Plan& plan,
                    std::span<const std::uint32_t> group_of) {
  std::size_t groups = plan.labels.size();
  for (const Input& input : plan.inputs) {
    groups = std::max(groups, input.group + std::size_t{1});
  }
  std::map<std::string, Column> by_group;
  for (std::size_t group = 0; group < plan.labels.size(); ++group) {
    for (const Setting& label : plan.labels[group]) {
      const auto [text, kind] = metadata_of(label);
      by_group.try_emplace(label.key, Type::text, groups).first->second.put_text(group, text, kind);
    }
  }
  for (const auto& [key, values] : by_group) {
    overlay_metadata(workspace, key, gather(values, group_of));
  }
}

/// Takes the ensemble that was read, and runs the steps on it.
Workspace transformed(const Plan& plan, const Team& team, Ingested& ingested, PhaseClock& clock) {
  Workspace workspace{team, std::move(ingested.ensemble)};
  label_profiles(workspace, plan, ingested.group_of);
  for (const Step& step : plan.steps) {
    step.run(workspace);
    clock.finish(step.op);
  }
  if (workspace.statistics_are_stale && workspace.make_statistics) {
    workspace.refresh_statistics();
    clock.finish("stats");
  }
  return workspace;
}

bool changes_ensemble(const Plan& plan) {
  return std::any_of(plan.steps.begin(), plan.steps.end(),
                     [](const Step& step) { return step.effect == Op::Effect::ensemble; });
}

/// Collective. What to show where no metric is named: if possible, one that has statistics.
std::string shown_metric(const Workspace& workspace) {
  std::set<std::string> columns;
  if (const NamedTable* stats = workspace.find_table("stats")) {
    const std::vector<std::string> names = stats->table.names();
    columns.insert(names.begin(), names.end());
  }
  if (!workspace.ensemble.perf().metrics.empty()) {
    const MetricColumn& usual = *default_metrics(workspace)[0];
    if (columns.empty() || columns.contains(usual.label + "_count")) {
      return stored_name(usual);
    }
  }
  std::array<std::vector<MetricColumn>, 2> metrics;
  for (const MetricColumn& column : workspace.ensemble.perf().metrics) {
    metrics[columns.contains(column.label + "_count") ? 0 : 1].push_back(
        {column.metric, column.label});
  }
  const std::vector<MetricColumn>& choice = metrics[metrics[0].empty() ? 1 : 0];
  return choice.empty() ? "" : stored_name(main_metric(choice));
}

std::vector<Fact> provenance(const Plan& plan, const Workspace& workspace, const Outcome& outcome,
                             const Ingested& ingested) {
  const Team& team = workspace.team;
  const bool is_filtered = ingested.is_filtered || changes_ensemble(plan);
  std::vector<Fact> facts{{"version", std::string(version())},
                          {"command", plan.command},
                          {"job", describe(plan)},
                          {"main_metric", shown_metric(workspace)},
                          {"filtered", std::int64_t{is_filtered ? 1 : 0}},
                          {"reconciled", std::int64_t{ingested.is_reconciled ? 1 : 0}},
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

Workspace load(const Plan& plan, const Team& team) {
  PhaseClock clock;
  Ingested ingested = ingest(team, plan.inputs, plan.reading, clock);
  return transformed(plan, team, ingested, clock);
}

Outcome run(const Plan& plan, const Team& team) {
  Outcome outcome;
  const bool is_update = !plan.reading.updated.empty();
  if (is_update && changes_ensemble(plan)) {
    throw UsageError(
        "an update keeps the unfiltered ensemble, so it takes no --where, --query or other change; "
        "update first, and then use the result as the input of those");
  }
  std::optional<OutputLock> lock;
  team.ranks.on_root([&] {
    if (!plan.output.empty()) {
      lock.emplace(plan.output);
    }
  });
  ResultWriter writer(team.ranks, plan.output, plan.compress);
  outcome.clock.finish("open");

  Ingested ingested = is_self_contained(plan)
                          ? nothing_ingested()
                          : ingest(team, plan.inputs, plan.reading, outcome.clock);
  if (!plan.output.empty() && !plan.force && !is_update) {
    // What was read from the output itself survives only if no step takes it away.
    std::error_code ignored;
    const bool is_at_risk = team.ranks.any(
        changes_ensemble(plan) && std::any_of(ingested.results.begin(), ingested.results.end(),
                                              [&](const std::string& input) {
                                                return std::filesystem::equivalent(
                                                    input, plan.output, ignored);
                                              }));
    refuse_to_lose_profiles(
        team.ranks, plan.output,
        is_at_risk ? Column(Type::natural) : ingested.ensemble.origins.at("hash"));
    outcome.clock.finish("open");
  }
  Workspace workspace = transformed(plan, team, ingested, outcome.clock);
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
  writer.write(kStampsTable, ingested.stamps);
  outcome.clock.finish("write");
  team.ranks.on_root([&] {
    if (lock) {
      lock->check_unchanged();
    }
  });
  outcome.result = writer.commit(provenance(plan, workspace, outcome, ingested));
  outcome.clock.finish("sync");
  return outcome;
}

}  // namespace coppice
