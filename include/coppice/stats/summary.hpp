#pragma once

// Summaries of one sample, beyond those that Sample keeps. What is undefined is NaN.

#include <cmath>

#include "coppice/stats/sample.hpp"

namespace coppice {

struct Interval {
  double low = NAN;
  double high = NAN;
};

/// The standard deviation over the mean.
double coefficient_of_variation(Sample& sample);
/// The median distance from the median, not scaled.
double median_absolute_deviation(Sample& sample);
double interquartile_range(Sample& sample);
/// NaN if a value is negative.
double geometric_mean(Sample& sample);
/// The standard error of the mean.
double standard_error(Sample& sample);

/// Confidence intervals of the mean. `level` is between 0 and 1.
Interval t_interval(Sample& sample, double level);
Interval z_interval(Sample& sample, double level);

}  // namespace coppice
