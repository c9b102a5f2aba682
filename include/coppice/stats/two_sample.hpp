#pragma once

// Comparisons of two samples. Differences are first minus second and ratios first over second.
// Every p is two-sided. What is undefined, for want of values or spread, is NaN.

#include <cmath>

#include "coppice/stats/summary.hpp"

namespace coppice {

struct TTest {
  double t = NAN;
  double df = NAN;
  double p = NAN;
};

/// Needs two values on each side, and spread on one.
TTest welch_test(Sample& first, Sample& second);
/// Pools the variances, so one side may be a single value: that is then judged against the spread
/// of the other side, and p < 1 - level just if it lies outside that side's prediction interval.
TTest student_test(Sample& first, Sample& second);

/// Where one more value falls with chance `level`, if all come from one normal distribution.
Interval prediction_interval(Sample& sample, double level);

struct Ratio {
  double value = NAN;
  Interval interval;
};

/// The ratio of the means with Fieller's interval, which leaves out 1 just if Welch's p is below
/// 1 - level; with a single value on one side, Student's p. There is no interval if the second mean
/// cannot be told from 0.
Ratio ratio_of_means(Sample& first, Sample& second, double level);

/// Cohen's d: the difference of the means in pooled standard deviations.
double effect_size(Sample& first, Sample& second);

/// The scores and distances of Thicket, between normal distributions like the samples.
struct Scores {
  double delta_stdnorm = NAN;
  double delta_cv = NAN;
  double bhattacharyya = NAN;
  double hellinger_squared = NAN;  ///< What Thicket calls the Hellinger distance.
  double hellinger = NAN;
  double signed_bhattacharyya = NAN;  ///< Negative if the first mean is the lower.
  double signed_hellinger_squared = NAN;
};

Scores scores(Sample& first, Sample& second);

}  // namespace coppice
