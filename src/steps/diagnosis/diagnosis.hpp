#pragma once

#include "coppice/steps/workspace.hpp"
#include "steps/diagnosis/findings.hpp"

namespace coppice {

/// All but the times may be null.
struct DiagnosisInputs {
  std::vector<const MetricColumn*> times;  ///< A profile's is the first that it has.
  const MetricColumn* task_time;
  const MetricColumn* task_count;
  const Column* threads;
};

/// Sets the four tables for this rank's profiles. Not collective.
void diagnose(Workspace& workspace, const std::string& name, const DiagnosisInputs& inputs,
              const Rules& rules, const Thresholds& thresholds);

/// For a metric that a profiler may have written, and that no user has named: null if it is not
/// there, and the first if there are several.
const MetricColumn* metric_called(const Measurements& perf, std::string_view name);

}  // namespace coppice
