#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include "coppice/stats/sample.hpp"

namespace coppice {

/// How much of the variation of a sample a grouping accounts for.
struct Explanation {
  std::size_t levels = 0;  ///< Those that occur.
  /// From 0 to 1; the one to rank by. The share of squared error that goes when each value is
  /// predicted from the others of its level instead of all others. Levels of one value gain
  /// nothing.
  double share = NAN;
  double eta_squared = NAN;  ///< The uncorrected share, which grows with the number of levels.
  double f = NAN;            ///< Of the one-way analysis of variance, as is p.
  double p = NAN;
};

/// `levels` has one small number, such as a dictionary code, for each value; kNone is a level like
/// any other. NaN without spread, with one level, or with a level for each value.
Explanation explain(Sample& sample, std::span<const std::uint32_t> levels);

}  // namespace coppice
