#include "coppice/steps/common_options.hpp"

#include <algorithm>
#include <array>

#include "coppice/core/text.hpp"
#include "steps/default_metrics.hpp"

namespace coppice {
namespace {

std::vector<std::string> names_in(const std::vector<std::string>& texts,
                                  const std::function<bool(std::string_view)>& is_name) {
  std::vector<std::string> names;
  for (std::string_view rest : texts) {
    while (!rest.empty()) {
      const bool is_whole = is_name(rest);
      const std::string_view name = is_whole ? rest : rest.substr(0, rest.find(','));
      names.emplace_back(is_whole ? name : trimmed(name));
      rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    }
  }
  return names;
}

}  // namespace

Combine over_ranks_of(const Options& options) {
  return std::array{Combine::mean, Combine::sum, Combine::min, Combine::max}.at(
      options.choice("over_ranks", {"mean", "sum", "min", "max"}));
}

const MetricColumn& metric_of(const Options& options, const Workspace& workspace) {
  const std::vector<MetricColumn>& metrics = workspace.ensemble.perf().metrics;
  return options.blaming("metric", [&]() -> const MetricColumn& {
    return options.has("metric") ? metric_named(metrics, options.text("metric"))
                                 : default_metric(workspace);
  });
}

std::vector<const MetricColumn*> metrics_in(const Options& options, std::string_view option,
                                            const Workspace& workspace) {
  const std::vector<MetricColumn>& metrics = workspace.ensemble.perf().metrics;
  return options.blaming(option, [&] {
    const std::vector<std::string> names =
        names_in(options.texts(option),
                 [&](std::string_view name) { return find_metric(metrics, name) != nullptr; });
    return names.empty() ? std::vector<const MetricColumn*>() : metrics_named(metrics, names);
  });
}

Grouping grouping_of(const Options& options, const Workspace& workspace) {
  const std::vector<std::string> keys = names_in(options.texts("by"), [&](std::string_view key) {
    return workspace.ensemble.metadata.find(key) != nullptr;
  });
  return options.blaming("by", [&] { return group_profiles(workspace, keys); });
}

std::vector<const MetricColumn*> main_metrics_of(const Options& options,
                                                 const Workspace& workspace) {
  const std::vector<const MetricColumn*> named = metrics_in(options, "metrics", workspace);
  return named.empty() ? default_metrics(workspace) : named;
}

std::vector<const MetricColumn*> metrics_of(const Options& options, const Workspace& workspace) {
  const std::vector<const MetricColumn*> named = metrics_in(options, "metrics", workspace);
  return named.empty() ? metrics_named(workspace.ensemble.perf().metrics, {}) : named;
}

}  // namespace coppice
