#pragma once

// From what was measured of one profile to sentences about it.

#include <array>
#include <cmath>
#include <span>
#include <string_view>

#include "coppice/steps/rows.hpp"
#include "steps/diagnosis/rules.hpp"

namespace coppice {

/// Time of one class in one family.
struct TimeSpent {
  const Rule* rule;
  Activity activity;
  double time;
};

/// A node and an amount; the node is empty if there is none.
struct Culprit {
  std::string_view name;
  double amount = 0;
};

/// NaN where the profile does not tell.
struct Evidence {
  std::uint64_t profile = 0;
  std::string_view metric;  ///< Empty if it has no time.
  std::string_view unit;
  std::span<const TimeSpent> spent;  ///< By family, and within that by class.
  std::array<double, 4> by_activity{};
  double nameless = 0;  ///< The user's time at bare addresses.
  Culprit caller;       ///< Charged with the most runtime time.
  double vtune_effective = NAN, vtune_spin = NAN, vtune_overhead = NAN;
  double vtune_imbalance = NAN, vtune_contention = NAN;
  double lanes = 0;         ///< Ranks times threads.
  double busiest_lane = 0;  ///< Its time outside runtimes.
  Culprit uneven;           ///< By how much its slowest rank exceeds the mean.
  Culprit task;             ///< The type with the most time.
  double task_count = NAN;
  double threads = NAN;

  double total() const { return by_activity[0] + by_activity[1] + by_activity[2] + by_activity[3]; }
  double runtime() const { return by_activity[kWaiting] + by_activity[kOverhead]; }
  double user_at_most() const { return by_activity[kUser] + by_activity[kUnknown]; }
  double mean_task() const { return task_count > 0 ? task.amount / task_count : NAN; }
  /// The share of the time that even work would save.
  double imbalance() const;
};

struct Thresholds {
  double share;       ///< Of a profile's time, from which something is worth a finding.
  double least_task;  ///< In seconds for each thread.
};

std::vector<Heading> finding_headings();
/// At least one row.
void add_findings(Rows& rows, const Evidence& evidence, const Thresholds& thresholds);

}  // namespace coppice
