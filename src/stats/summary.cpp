#include "coppice/stats/summary.hpp"

#include <algorithm>

#include "coppice/stats/distributions.hpp"
#include "stats/numeric.hpp"

namespace coppice {
namespace {

/// The distance from `centre` within which `count` of the sorted values lie. They are neighbours,
/// so bisection finds them.
double reach(std::span<const double> sorted, double centre, std::size_t count) {
  const auto starts = sorted.first(sorted.size() - count);
  const auto first = std::partition_point(starts.begin(), starts.end(), [&](const double& value) {
    return centre - value > (&value)[count] - centre;
  });
  const auto nearest = sorted.subspan(first - starts.begin(), count);
  return std::max(centre - nearest.front(), nearest.back() - centre);
}

Interval around_mean(Sample& sample, double errors) {
  const double margin = errors * standard_error(sample);
  return {sample.mean() - margin, sample.mean() + margin};
}

}  // namespace

double coefficient_of_variation(Sample& sample) {
  return finite_or_nan(std::sqrt(sample.variance()) / sample.mean());
}

double median_absolute_deviation(Sample& sample) {
  const double median = sample.quantile(0.5);
  if (!std::isfinite(median)) {
    return NAN;
  }
  const std::size_t size = sample.size();
  return reach(sample.sorted(), median, (size + 1) / 2) / 2 +
         reach(sample.sorted(), median, size / 2 + 1) / 2;
}

double interquartile_range(Sample& sample) { return sample.quantile(0.75) - sample.quantile(0.25); }

double geometric_mean(Sample& sample) {
  if (!(sample.min() >= 0)) {
    return NAN;
  }
  if (sample.min() == sample.max()) {
    return sample.min();
  }
  double sum = 0;
  for (const double value : sample.values()) {
    sum += std::log(value);
  }
  return std::exp(sum / real_size(sample));
}

double standard_error(Sample& sample) { return std::sqrt(sample.variance() / real_size(sample)); }

Interval t_interval(Sample& sample, double level) {
  return around_mean(sample, t_critical(level, real_size(sample) - 1));
}

Interval z_interval(Sample& sample, double level) {
  return around_mean(sample, -normal_quantile((1 - level) / 2));
}

}  // namespace coppice
