#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "cli/commands.hpp"
#include "cli/plans.hpp"
#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/io/pending_file.hpp"
#include "coppice/steps/common_options.hpp"
#include "coppice/steps/export.hpp"

namespace coppice {
namespace {

namespace fs = std::filesystem;
using Holds = Exporter::Holds;

void check_flags(const Arguments& arguments, const Exporter& exporter) {
  const auto refuse_if = [&](bool is_wrong, const char* why) {
    if (is_wrong) {
      throw UsageError(fmt::format("--format {} {}", exporter.name, why));
    }
  };
  const bool is_modelled = exporter.holds == Holds::profiles;
  refuse_if(is_modelled && arguments.parameters.empty(),
            "needs --parameter KEY: the metadata to model over, such as mpi.world.size");
  refuse_if(!is_modelled && !arguments.parameters.empty(), "takes no --parameter");
  refuse_if(exporter.holds_one_tree() && arguments.metrics.size() > 1, "holds only one --metric");
  refuse_if(!exporter.holds_one_tree() && !arguments.statistics.empty(),
            "holds every profile, and takes no --stat");
  if (arguments.output.empty()) {
    throw UsageError("the output is empty; is a shell variable not set?");
  }
}

[[noreturn]] void refuse_output(const Arguments& arguments, std::string_view why) {
  throw OutputError(fmt::format("will not overwrite {}: {}", printable(arguments.output), why));
}

void check_output(const Arguments& arguments) {
  std::error_code ignored;
  if (fs::exists(arguments.output, ignored) && !fs::is_regular_file(arguments.output, ignored)) {
    refuse_output(arguments, "it is no regular file; choose another output");
  }
  if (!arguments.force && starts_like_result(arguments.output)) {
    refuse_output(arguments, "it is an HDF5 file; choose another output, or pass --force");
  }
}

/// Collective, and before any profile is filtered out.
void refuse_to_overwrite_input(const Arguments& arguments, const Workspace& workspace) {
  workspace.ranks().together([&] {
    const bool is_at_risk = !arguments.force && has_content(arguments.output);
    if (is_at_risk && workspace.ensemble.origins.at("path").dictionary().find(
                          resolved_path(arguments.output)) != kNone) {
      refuse_output(arguments, "it is one of the inputs; choose another output, or pass --force");
    }
  });
}

void write(PendingFile& file, const Exporter& exporter, const Export& what) {
  std::ofstream out(file.temporary_path(), std::ios::binary);
  exporter.write(out, what);
  out.close();
  if (!out) {
    const std::string reason = system_reason();
    throw OutputError(fmt::format("cannot write {}: {}", printable(file.target()), reason));
  }
  file.commit();
}

}  // namespace

ExitStatus export_command(const Arguments& arguments, const Communicator& ranks) {
  const Exporter& exporter = exporters()[arguments.exporter];
  check_flags(arguments, exporter);
  const Statistic statistic =
      find_statistic(arguments.statistics.empty() ? "mean" : arguments.statistics[0]);
  std::optional<PendingFile> file;
  ranks.on_root([&] { check_output(arguments); });

  Plan plan = reading_plan(arguments);
  plan.output.clear();
  plan.only_tables = {"rejected"};
  Step step = statistics_step(arguments);
  const ExportChoice choice{
      arguments.metrics, arguments.profile, statistic,
      arguments.over_ranks.empty() ? std::nullopt : std::optional(over_ranks_of(step.options)),
      arguments.parameters};
  step.op = "export";
  step.effect = Op::Effect::ensemble;  // It writes no table.
  step.work = [&](Workspace& workspace) {
    refuse_to_overwrite_input(arguments, workspace);
    ranks.on_root([&] { file.emplace(arguments.output); });
  };
  plan.steps.insert(plan.steps.begin(), step);
  step.work = [&](Workspace& workspace) {
    const Export what = prepare_export(workspace, exporter, choice);
    ranks.on_root([&] {
      write(*file, exporter, what);
      log_info("wrote " + printable(arguments.output));
    });
  };
  plan.steps.push_back(std::move(step));
  return run_plan(std::move(plan), arguments, ranks, [](const ResultFile& /*result*/) {});
}

}  // namespace coppice
