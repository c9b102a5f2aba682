#pragma once

// Metadata as the numbers that a scaling study or a history runs over.

#include "coppice/steps/options.hpp"
#include "coppice/steps/workspace.hpp"

namespace coppice {

/// Collective. A metadata key of all ranks' profiles as numbers, dates in seconds. A profile
/// without such a value has NaN, and is warned of. Throws UsageError if none has one.
Buffer<double> key_numbers(const Workspace& workspace, std::string_view key);

/// Profiles with equal values of some numeric keys share a point. Points ascend.
struct KeyPoints {
  /// Collective. From the keys that an option names.
  KeyPoints(const Options& options, std::string_view option, const Workspace& workspace);

  std::vector<Buffer<double>> numbers;  ///< For each key, of each of all ranks' profiles.
  Buffer<std::uint32_t> point_of;       ///< kNone if the profile lacks a number.
};

}  // namespace coppice
