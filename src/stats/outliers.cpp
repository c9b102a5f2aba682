#include "coppice/stats/outliers.hpp"

#include <algorithm>

#include "stats/numeric.hpp"

namespace coppice {
namespace {

// The standard deviation of a normal distribution, in its median and mean absolute deviations.
constexpr double kPerMedianDeviation = 1.482602218505602;
constexpr double kPerMeanDeviation = 1.2533141373155003;

double robust_deviation(Sample& sample, double median) {
  const double deviation = median_absolute_deviation(sample);
  if (deviation != 0) {
    return kPerMedianDeviation * deviation;
  }
  double sum = 0;
  for (const double value : sample.values()) {
    sum += std::abs(value - median);
  }
  return sum > 0 ? kPerMeanDeviation * sum / real_size(sample) : NAN;
}

}  // namespace

Interval fences(Sample& sample, double reach) {
  const double margin = reach * interquartile_range(sample);
  return {sample.quantile(0.25) - margin, sample.quantile(0.75) + margin};
}

Interval whiskers(Sample& sample, double reach) {
  const auto [low, high] = fences(sample, reach);
  const std::span<const double> sorted = sample.sorted();
  const auto first = std::lower_bound(sorted.begin(), sorted.end(), low);
  const auto last = std::upper_bound(first, sorted.end(), high);
  return low <= high && first != last ? Interval{*first, *(last - 1)} : Interval{};
}

OutlierScale::OutlierScale(Sample& sample, double reach)
    : fences_(fences(sample, reach)),
      median_(sample.quantile(0.5)),
      spread_(finite_or_nan(robust_deviation(sample, median_))) {}

}  // namespace coppice
