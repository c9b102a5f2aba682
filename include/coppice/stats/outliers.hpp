#pragma once

#include "coppice/stats/summary.hpp"

namespace coppice {

/// How far the fences of a box plot lie beyond the quartiles, in interquartile ranges.
inline constexpr double kFenceReach = 1.5;

Interval fences(Sample& sample, double reach = kFenceReach);
/// The least and the greatest value within the fences.
Interval whiskers(Sample& sample, double reach = kFenceReach);

/// Says which values stand out from a sample, and by how much.
class OutlierScale {
 public:
  explicit OutlierScale(Sample& sample, double reach = kFenceReach);

  /// Whether the value is strictly outside the fences.
  bool is_outlier(double value) const { return value < fences_.low || value > fences_.high; }
  /// The signed distance from the median, in standard deviations as estimated from the median
  /// absolute deviation or, where that is 0, from the mean one. NaN if all values are equal.
  double score(double value) const { return (value - median_) / spread_; }

 private:
  Interval fences_;
  double median_;
  double spread_;
};

}  // namespace coppice
