#include "coppice/job/plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"

namespace coppice {
namespace {

std::string describe_inputs(const Plan& plan) {
  constexpr std::size_t kMostPaths = 100;
  std::string text;
  for (auto first = plan.inputs.begin(); first != plan.inputs.end();) {
    const std::uint32_t group = first->group;
    std::vector<std::string> paths;
    std::size_t count = 0;
    for (; first != plan.inputs.end() && first->group == group; ++first) {
      const bool is_list = first->text.starts_with('@');
      if (count++ < kMostPaths) {
        paths.push_back((is_list ? "@" : "") +
                        path_from(first->folder, first->text.substr(is_list ? 1 : 0)));
      }
    }
    text += "[[input]]\npaths = " + toml_of(Setting::of_texts("", paths));
    text += count > kMostPaths ? fmt::format("  # and {} more\n", count - kMostPaths) : "\n";
    if (group < plan.labels.size() && !plan.labels[group].empty()) {
      text += "metadata = " + toml_of({.items = plan.labels[group]}) + "\n";
    }
    text += "\n";
  }
  return text;
}

std::string describe_reading(const IngestOptions& reading) {
  std::string text;
  if (reading.on_error != OnError::report) {
    text += fmt::format("on_error = \"{}\"\n", reading.on_error == OnError::skip ? "skip" : "fail");
  }
  text += reading.read.allow_no_globals ? "allow_no_globals = true\n" : "";
  text += reading.read.prefer_regions ? "prefer_regions = true\n" : "";
  text += reading.read.format.empty() ? "" : "format = \"" + reading.read.format + "\"\n";
  return text.empty() ? "" : "[read]\n" + text + "\n";
}

}  // namespace

void Plan::add(Step step) {
  const std::string table = step.table();
  const std::vector<std::string> tables = step.tables();
  // After a change to the ensemble, `stats` would be made again anyway.
  for (auto earlier = steps.rbegin(); earlier != steps.rend() && !table.empty(); ++earlier) {
    if (earlier->effect == Op::Effect::ensemble && table == "stats") {
      break;
    }
    const std::vector<std::string> taken = earlier->tables();
    const auto clash = std::find_first_of(tables.begin(), tables.end(), taken.begin(), taken.end());
    if (clash != tables.end()) {
      step.options.fail("name", fmt::format("an earlier step writes the table {} too; give one of "
                                            "them another 'name'",
                                            in_quotes(*clash)));
    }
  }
  steps.push_back(std::move(step));
}

bool is_self_contained(const Plan& plan) {
  const auto has_file = [](const Step& step) {
    return step.op == "portability" && step.options.has("file");
  };
  // Every job has statistics.
  return plan.inputs.empty() && std::ranges::any_of(plan.steps, has_file) &&
         std::ranges::all_of(
             plan.steps, [&](const Step& step) { return has_file(step) || step.op == "stats"; });
}

std::string describe(const Plan& plan) {
  std::string text = describe_inputs(plan) + describe_reading(plan.reading);
  for (const Step& step : plan.steps) {
    text += "[[step]]\nop = \"" + step.op + "\"\n" + step.options.given() + "\n";
  }
  return text + "[output]\npath = " + toml_of(Setting::of_text("", plan.output)) +
         (plan.compress ? "\ncompress = true\n" : "\n");
}

}  // namespace coppice
