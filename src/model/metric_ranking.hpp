#pragma once

// Which metric best stands for a run's time, by its description alone.

#include "coppice/model/metric.hpp"

namespace coppice {

/// Whether it is a time that adds up across nodes.
bool is_additive_time(const Metric& metric);

/// The first is `main_metric`.
std::vector<const MetricColumn*> ranked_metrics(std::span<const MetricColumn> metrics);

}  // namespace coppice
