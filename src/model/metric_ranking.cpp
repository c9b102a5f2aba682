#include "model/metric_ranking.hpp"

#include <algorithm>
#include <array>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/model/units.hpp"

namespace coppice {
namespace {

std::array<bool, 7> merit_of(const Metric& metric) {
  return {is_additive_time(metric),
          metric.additive,
          metric.name == "Instructions" || metric.name == "Ir",
          !metric.name.ends_with("calls"),
          names_all_time(metric.name),
          metric.scope == Scope::inclusive,
          metric.combine == Combine::mean};
}

}  // namespace

bool names_all_time(std::string_view metric) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"time", "realtime", "cputime", "cputimetotal", "runtime", "totaltime", "avgtimerank", "wall",
       "walltime", "wallclock", "pwallclocktime", "elapsed", "elapsedtime", "duration", "seconds"});
  std::string name = lowered(metric.substr(0, metric.find(" (")));
  if (name.find("time.duration") != std::string::npos ||
      name.find("time.inclusive.duration") != std::string::npos) {
    return true;
  }
  std::erase_if(name, [](char letter) { return letter < 'a' || letter > 'z'; });
  for (const std::string_view scope : {"inclusive", "incl", "inc"}) {
    if (const std::size_t at = name.find(scope); at != std::string::npos) {
      name.erase(at, scope.size());
    }
  }
  return std::ranges::find(kNames, name) != kNames.end();
}

bool is_additive_time(const Metric& metric) {
  return metric.additive &&
         (parse_unit(metric.unit).base == "sec" ||
          (metric.unit.empty() && metric.name.find("time") != std::string::npos));
}

std::vector<const MetricColumn*> ranked_metrics(std::span<const MetricColumn> metrics) {
  std::vector<std::array<bool, 7>> merits;
  std::vector<const MetricColumn*> ranked;
  for (const MetricColumn& column : metrics) {
    merits.push_back(merit_of(column.metric));
    ranked.push_back(&column);
  }
  std::stable_sort(ranked.begin(), ranked.end(), [&](const auto* left, const auto* right) {
    return merits[left - metrics.data()] > merits[right - metrics.data()];
  });
  return ranked;
}

const MetricColumn& main_metric(std::span<const MetricColumn> metrics) {
  if (metrics.empty()) {
    throw UsageError("the profiles have no metric on a call path");
  }
  return *ranked_metrics(metrics)[0];
}

}  // namespace coppice
