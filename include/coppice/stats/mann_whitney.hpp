#pragma once

#include <cmath>

#include "coppice/stats/sample.hpp"

namespace coppice {

/// The greatest product of the two sizes for which the exact p is worked out.
inline constexpr std::size_t kMostExactComparisons = 4096;

struct RankTest {
  double u = NAN;         ///< Pairs in which the first sample has the greater value; ties are half.
  double p_normal = NAN;  ///< Corrected for ties and continuity. NaN if all values are equal.
  double p_exact = NAN;   ///< NaN if there are ties, or too many values.

  /// The better of the two.
  double p() const { return std::isnan(p_exact) ? p_normal : p_exact; }
};

/// The two-sided Mann-Whitney test. All is NaN if a sample is empty.
RankTest mann_whitney_test(Sample& first, Sample& second);

}  // namespace coppice
