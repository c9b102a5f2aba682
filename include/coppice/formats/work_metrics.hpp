#pragma once

// The names under which readers of counting tools give work, and `roofline` finds it. All are
// inclusive doubles.

#include <string_view>

#include "coppice/model/metric.hpp"

namespace coppice {

/// Floating-point operations of any precision, with an FMA as two. If the file leaves a range, this
/// is its lower end.
inline constexpr std::string_view kFlopMetric = "FLOP";
/// The part of those that is known to be in single precision.
inline constexpr std::string_view kSingleFlopMetric = "FLOP (single)";
/// The upper end of the range.
inline constexpr std::string_view kMostFlopMetric = "FLOP (most)";

/// All that the cores load and store.
inline constexpr std::string_view kCoreBytesMetric = "Core bytes";
inline constexpr std::string_view kL2BytesMetric = "L2 bytes";
inline constexpr std::string_view kL3BytesMetric = "L3 bytes";
inline constexpr std::string_view kMemoryBytesMetric = "Memory bytes";

/// In seconds; of several threads, the longest.
inline constexpr std::string_view kElapsedMetric = "Wall time";

inline Metric elapsed_metric() {
  return {.name = std::string(kElapsedMetric),
          .unit = "sec",
          .scope = Scope::inclusive,
          .combine = Combine::max};
}

}  // namespace coppice
