#pragma once

#include <span>
#include <vector>

#include "coppice/stats/statistic.hpp"
#include "coppice/steps/samples.hpp"

namespace coppice {

/// Collective. A column `<metric>_<statistic>` for each statistic, with a row for each sample.
/// Counts, and the least, greatest and sum of integers, are integers.
std::vector<TableColumn> compute_statistics(const Workspace& workspace, const Samples& samples,
                                            const MetricColumn& metric,
                                            std::span<const Statistic> statistics);

/// Adds to `chosen` the statistics that the option `functions` names, each once.
std::vector<Statistic> statistics_of(const Options& options, std::vector<Statistic> chosen = {});

/// From the option `reduce`: a statistic whose value is of the same kind as those of its sample.
Statistic reduction_of(const Options& options);

}  // namespace coppice
