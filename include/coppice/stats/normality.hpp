#pragma once

#include <cmath>

#include "coppice/stats/sample.hpp"

namespace coppice {

struct Normality {
  double w = NAN;
  double p = NAN;
};

/// The Shapiro-Wilk test in Royston's approximation (Applied Statistics algorithm R94).
/// NaN for fewer than 3 values, no spread or an infinite value.
Normality shapiro_wilk(Sample& sample);

}  // namespace coppice
