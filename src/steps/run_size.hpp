#pragma once

// On how many ranks and hosts the profiles were measured.

#include "coppice/steps/workspace.hpp"

namespace coppice {

/// For each of this rank's profiles, the first of these metadata keys that is a positive number;
/// else `fallback`.
Buffer<double> first_number(const Ensemble& ensemble, std::initializer_list<std::string_view> keys,
                            Buffer<double> fallback);

/// How many ranks each of this rank's profiles ran on.
Buffer<double> ranks_of_runs(const Ensemble& ensemble);

/// For each of this rank's profiles, how many ranks have rows; 1 if its rows name none.
Buffer<double> ranks_with_rows(const Ensemble& ensemble);

/// The key that says over how many ranks a step has taken a profile's means, and the metric that
/// says so for each node if some have fewer.
inline constexpr const char* kAveragedRanks = "coppice.averaged_ranks";
inline constexpr const char* kRanksOfNode = "ranks with the node";
/// Collective. Sets them for the profiles that have rows of several ranks.
void note_averaged_ranks(Workspace& workspace);

}  // namespace coppice
