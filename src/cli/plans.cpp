#include "cli/plans.hpp"

#include <filesystem>

#include "cli/progress.hpp"
#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"
#include "coppice/job/run.hpp"

namespace coppice {

bool starts_like_result(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) {
    return false;
  }
  FileReader reader;
  reader.open(path);
  return is_hdf5(reader.read(8));
}

void apply_flags(const Arguments& arguments, Plan& plan) {
  if (!arguments.inputs.empty()) {
    plan.inputs.clear();
    plan.labels.clear();
  }
  for (const std::string& text : arguments.inputs) {
    if (text.empty()) {
      throw UsageError("an INPUT is empty; is a shell variable not set?");
    }
    plan.inputs.push_back({.text = text});
  }
  plan.reading.read.allow_no_globals |= arguments.read.allow_no_globals;
  plan.reading.read.prefer_regions |= arguments.read.prefer_regions;
  plan.reading.on_error = arguments.on_error.value_or(plan.reading.on_error);
  plan.output = arguments.output.empty() ? plan.output : arguments.output;
  plan.reading.read.format =
      arguments.read.format.empty() ? plan.reading.read.format : arguments.read.format;
  plan.force |= arguments.force;
  plan.compress |= arguments.compress;
  plan.command = arguments.command_line;
}

Plan reading_plan(const Arguments& arguments) {
  Plan plan;
  apply_flags(arguments, plan);
  if (arguments.query_mode && arguments.queries.empty()) {
    throw UsageError("--query-mode goes only with --query");
  }
  for (const std::string& where : arguments.conditions) {
    plan.add(
        make_step({.items = {Setting::of_text("op", "filter"), Setting::of_text("where", where)}}));
  }
  for (const std::string& query : arguments.queries) {
    plan.add(
        make_step({.items = {Setting::of_text("op", "query"), Setting::of_text("match", query),
                             Setting::of_text("mode", arguments.query_mode.value_or("all"))}}));
  }
  return plan;
}

Step statistics_step(const Arguments& arguments) {
  Setting step{.items = {Setting::of_text("op", "stats")}};
  for (const auto& [key, values] :
       {std::pair("metrics", &arguments.metrics), std::pair("functions", &arguments.statistics),
        std::pair("by", &arguments.by)}) {
    if (!values->empty()) {
      step.items.push_back(Setting::of_texts(key, *values));
    }
  }
  if (!arguments.over_ranks.empty()) {
    step.items.push_back(Setting::of_text("over_ranks", arguments.over_ranks));
  }
  return make_step(step);
}

ExitStatus status_after(const Plan& plan, const Outcome& outcome) {
  if (outcome.regressions > 0) {
    return kRegression;
  }
  return outcome.rejected > 0 && plan.reading.on_error == OnError::report ? kSomeRejected : kDone;
}

ExitStatus run_plan(Plan plan, const Arguments& arguments, const Communicator& ranks,
                    const Show& show) {
  Progress progress;
  if (!arguments.quiet) {
    plan.reading.progress = [&](double share) { progress.show(share); };
  }
  const Outcome outcome = run(plan, Team(ranks, arguments.threads));
  ranks.on_root([&] {
    log_info((plan.output.empty() ? "read " : "wrote " + printable(plan.output) + ": ") +
             outcome.summary());
    if (outcome.result) {
      show(*outcome.result);
    }
  });
  return status_after(plan, outcome);
}

bool show_stored(const Arguments& arguments, const Communicator& ranks,
                 const std::function<bool(const ResultFile&)>& show) {
  if (!arguments.conditions.empty() || !arguments.queries.empty()) {
    return false;
  }
  bool is_shown = false;
  ranks.on_root([&] {
    const std::string& path = arguments.inputs[0];
    try {
      is_shown = arguments.inputs.size() == 1 && starts_like_result(path) && show(ResultFile(path));
    } catch (const InputError& error) {
      throw InputError(printable(path) + ": " + error.what());
    }
  });
  return ranks.any(is_shown);
}

}  // namespace coppice
