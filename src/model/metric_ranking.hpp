#pragma once

// Which metric best stands for a run's time, by its description alone.

#include "coppice/model/metric.hpp"

namespace coppice {

/// As against the time of one kind of work, such as `io_time` or a GPU's kernels.
bool names_all_time(std::string_view metric);
/// Whether it is a time that adds up across nodes.
bool is_additive_time(const Metric& metric);

/// The first is `main_metric`.
std::vector<const MetricColumn*> ranked_metrics(std::span<const MetricColumn> metrics);

}  // namespace coppice
