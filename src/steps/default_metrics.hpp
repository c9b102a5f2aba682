#pragma once

// What to analyse where the user names no metric. Profilers and their versions differ in what they
// call time, so each profile has a best metric of its own. Both functions are collective, and throw
// UsageError if there is no metric.

#include "coppice/steps/workspace.hpp"

namespace coppice {

/// The metric that is the best of most profiles, and then the run times that are the best of
/// others.
std::vector<const MetricColumn*> default_metrics(const Workspace& workspace);

/// The first of those, with a warning if there are more.
const MetricColumn& default_metric(const Workspace& workspace);

}  // namespace coppice
