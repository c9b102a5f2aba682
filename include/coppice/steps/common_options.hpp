#pragma once

// Options that many ops share. So that one `${name}` can stand for any number of metrics or keys, a
// list of them skips an empty text, and cuts at its commas a text that is not itself a name.

#include "coppice/steps/grouping.hpp"
#include "coppice/steps/options.hpp"

namespace coppice {

inline constexpr Option kMetricsOption{"metrics", Option::Form::texts, "",
                                       "the metrics; all if none is named"};
inline constexpr Option kMetricOption{"metric", Option::Form::text, "",
                                      "the metric; inclusive time if none is named"};
inline constexpr Option kByOption{"by", Option::Form::texts, "",
                                  "metadata keys; each combination of their values is a group"};
inline constexpr Option kOverRanksOption{
    "over_ranks", Option::Form::text, "mean",
    "how a profile's ranks become one value: mean, sum, min or max"};
inline constexpr Option kMainMetricsOption{"metrics", Option::Form::texts, "",
                                           "the metrics; inclusive time if none is named"};

Combine over_ranks_of(const Options& options);
/// Collective. From `by`.
Grouping grouping_of(const Options& options, const Workspace& workspace);
/// Collective. From `metric`.
const MetricColumn& metric_of(const Options& options, const Workspace& workspace);
/// The metrics that an option names; perhaps none.
std::vector<const MetricColumn*> metrics_in(const Options& options, std::string_view option,
                                            const Workspace& workspace);
/// From kMetricsOption.
std::vector<const MetricColumn*> metrics_of(const Options& options, const Workspace& workspace);
/// Collective. From kMainMetricsOption; by default, one for each name that time has.
std::vector<const MetricColumn*> main_metrics_of(const Options& options,
                                                 const Workspace& workspace);

}  // namespace coppice
