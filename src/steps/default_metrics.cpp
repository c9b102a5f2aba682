#include "steps/default_metrics.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "model/metric_ranking.hpp"

namespace coppice {

std::vector<const MetricColumn*> default_metrics(const Workspace& workspace) {
  const Measurements& perf = workspace.ensemble.perf();
  const MetricColumn& best = main_metric(perf.metrics);
  if (!workspace.ranks().any(!best.values.is_full())) {
    return {&best};
  }
  const std::vector<const MetricColumn*> ranked = ranked_metrics(perf.metrics);
  std::vector<std::uint64_t> votes(ranked.size());
  Mask has_voted(workspace.ensemble.profiles());
  for (std::size_t place = 0, left = has_voted.size(); place < ranked.size() && left > 0;
       left -= votes[place++]) {
    const Column& values = ranked[place]->values;
    for (std::size_t index = 0; index < values.count(); ++index) {
      votes[place] += 1 - std::exchange(has_voted[perf.profile[values.row_of(index)]], 1);
    }
  }
  workspace.ranks().sum(votes);
  std::vector<const MetricColumn*> chosen{ranked[std::ranges::max_element(votes) - votes.begin()]};
  for (std::size_t place = 0; place < ranked.size(); ++place) {
    const Metric& metric = ranked[place]->metric;
    if (votes[place] > 0 && ranked[place] != chosen[0] && is_additive_time(metric) &&
        names_all_time(metric.name)) {
      chosen.push_back(ranked[place]);
    }
  }
  return chosen;
}

const MetricColumn& default_metric(const Workspace& workspace) {
  const std::vector<const MetricColumn*> chosen = default_metrics(workspace);
  if (chosen.size() > 1 && workspace.ranks().is_root()) {
    log_warning(fmt::format("taking the metric {}, which suits most profiles; others have {}",
                            in_quotes(chosen[0]->label), in_quotes(chosen[1]->label)));
  }
  return *chosen[0];
}

}  // namespace coppice
