#include "coppice/stats/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "coppice/stats/summary.hpp"
#include "stats/numeric.hpp"

namespace coppice {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();

std::span<const double> finite_sorted(Sample& sample) {
  const std::span<const double> sorted = sample.sorted();
  return {std::lower_bound(sorted.begin(), sorted.end(), -kLargest),
          std::upper_bound(sorted.begin(), sorted.end(), kLargest)};
}

double population_deviation(Sample& sample) {
  return std::sqrt(sample.variance() * (1 - 1 / real_size(sample)));
}

/// The bins that Doane adds to those of Sturges for a skewed sample.
double bins_for_skew(Sample& sample) {
  const double n = real_size(sample);
  const double mean = sample.mean();
  const double deviation = population_deviation(sample);
  double cubes = 0;
  for (const double value : sample.values()) {
    const double score = (value - mean) / deviation;
    cubes += square(score) * score;
  }
  return std::log2(1 + std::abs(cubes / n) / std::sqrt(6 * (n - 2) / ((n + 1) * (n + 3))));
}

/// 0 or NaN where the rule has no answer.
double bin_width(Sample& sample, BinRule rule) {
  const double n = real_size(sample);
  const double range = sample.max() - sample.min();
  const double sturges = std::log2(n) + 1;
  const double freedman_diaconis = 2 * interquartile_range(sample) * std::pow(n, -1.0 / 3);
  switch (rule) {
    case BinRule::automatic:
      return freedman_diaconis > 0 ? std::min(freedman_diaconis, range / sturges) : range / sturges;
    case BinRule::fd:
      return freedman_diaconis;
    case BinRule::scott:
      return std::cbrt(24 * std::sqrt(std::numbers::pi) / n) * population_deviation(sample);
    case BinRule::sturges:
      return range / sturges;
    case BinRule::doane:
      return n > 2 ? range / (sturges + bins_for_skew(sample)) : 0;
    case BinRule::rice:
      return range / (2 * std::pow(n, 1.0 / 3));
    case BinRule::sqrt:
      return range / std::sqrt(n);
  }
  return NAN;
}

}  // namespace

std::vector<double> edges_by_count(Sample& sample, std::size_t bins) {
  const std::span<const double> values = finite_sorted(sample);
  if (values.empty()) {
    return {};
  }
  bins = std::clamp<std::size_t>(bins, 1, kMaxBins);
  const double margin = values.front() == values.back() ? 0.5 : 0;
  const double low = values.front() - margin;
  const double high = values.back() + margin;
  // Halving is exact, and keeps the widest range from overflowing.
  const double half_step = (high / 2 - low / 2) / static_cast<double>(bins);
  std::vector<double> edges(bins + 1, high);
  edges[0] = low;
  for (std::size_t bin = 1; bin < bins; ++bin) {
    edges[bin] = std::clamp(2 * (low / 2 + static_cast<double>(bin) * half_step), low, high);
  }
  return edges;
}

std::vector<double> edges_by_rule(Sample& sample, BinRule rule) {
  const std::span<const double> values = finite_sorted(sample);
  Sample finite;
  Sample& usable = values.size() == sample.size() ? sample : (finite = Sample(values));
  const double bins = std::ceil((usable.max() - usable.min()) / bin_width(usable, rule));
  return edges_by_count(
      usable, std::isfinite(bins) ? static_cast<std::size_t>(std::min<double>(bins, kMaxBins)) : 1);
}

std::vector<double> edges_by_width(Sample& sample, double width) {
  constexpr double kMostMultiples = 1e15;  // Beyond this, neighbouring edges may round alike.
  const std::span<const double> values = finite_sorted(sample);
  for (; !values.empty() && width > 0 && std::isfinite(width); width *= 2) {
    double first = std::floor(values.front() / width);
    double last = std::ceil(values.back() / width);
    // The products may round to the other side of the values.
    first -= first * width > values.front() ? 1 : 0;
    last += last * width < values.back() || last == first ? 1 : 0;
    if (last - first <= kMaxBins && std::max(-first, last) < kMostMultiples) {
      std::vector<double> edges(static_cast<std::size_t>(last - first) + 1);
      for (std::size_t at = 0; at < edges.size(); ++at) {
        edges[at] = std::clamp((first + static_cast<double>(at)) * width, -kLargest, kLargest);
      }
      return edges;
    }
  }
  return {};
}

std::vector<std::uint64_t> bin_counts(Sample& sample, std::span<const double> edges) {
  if (edges.size() < 2) {
    return {};
  }
  const std::span<const double> sorted = sample.sorted();
  std::vector<std::uint64_t> counts(edges.size() - 1);
  auto start = std::lower_bound(sorted.begin(), sorted.end(), edges[0]);
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    const auto end = bin + 1 < counts.size()
                         ? std::lower_bound(start, sorted.end(), edges[bin + 1])
                         : std::upper_bound(start, sorted.end(), edges[bin + 1]);
    counts[bin] = end - start;
    start = end;
  }
  return counts;
}

}  // namespace coppice
