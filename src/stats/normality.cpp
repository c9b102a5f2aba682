#include "coppice/stats/normality.hpp"

#include <algorithm>
#include <initializer_list>
#include <numbers>
#include <vector>

#include "coppice/stats/distributions.hpp"
#include "stats/memo.hpp"
#include "stats/numeric.hpp"

namespace coppice {
namespace {

/// The coefficients start with that of the highest power.
double polynomial(double x, std::initializer_list<double> coefficients) {
  double sum = 0;
  for (const double coefficient : coefficients) {
    sum = sum * x + coefficient;
  }
  return sum;
}

/// The weights of the upper half of the sorted values, greatest first. The lower half mirrors them.
std::vector<double> weights_for(std::size_t size) {
  if (size == 3) {
    return {std::sqrt(0.5)};
  }
  const auto n = static_cast<double>(size);
  std::vector<double> weights(size / 2);
  double squares = 0;
  for (std::size_t at = 0; at < weights.size(); ++at) {
    weights[at] = -normal_quantile((static_cast<double>(at) + 0.625) / (n + 0.25));
    squares += 2 * square(weights[at]);
  }
  // The outermost weights are corrected; the others are scaled so that all squares add up to 1.
  const double u = 1 / std::sqrt(n);
  std::vector corrections{polynomial(u, {-2.706056, 4.434685, -2.07119, -0.147981, 0.221157, 0})};
  if (size > 5) {
    corrections.push_back(polynomial(u, {-3.582633, 5.682633, -1.752461, -0.293762, 0.042981, 0}));
  }
  double inner_squares = squares;
  double inner_share = 1;
  for (std::size_t at = 0; at < corrections.size(); ++at) {
    inner_squares -= 2 * square(weights[at]);
    weights[at] = weights[at] / std::sqrt(squares) + corrections[at];
    inner_share -= 2 * square(weights[at]);
  }
  const double scale = std::sqrt(inner_share / inner_squares);
  for (std::size_t at = corrections.size(); at < weights.size(); ++at) {
    weights[at] *= scale;
  }
  return weights;
}

double p_of(double w, double n) {
  if (n == 3) {
    return std::max(1 - 6 / std::numbers::pi * std::acos(std::sqrt(w)), 0.0);
  }
  const double shortfall = std::log1p(-w);
  if (n <= 11) {
    const double y = -std::log(polynomial(n, {0.459, -2.273}) - shortfall);
    return normal_tail((y - polynomial(n, {-6.714e-4, 0.025054, -0.39978, 0.544})) /
                       std::exp(polynomial(n, {-0.0020322, 0.062767, -0.77857, 1.3822})));
  }
  const double log_n = std::log(n);
  return normal_tail((shortfall - polynomial(log_n, {0.0038915, -0.083751, -0.31082, -1.5861})) /
                     std::exp(polynomial(log_n, {0.0030302, -0.082676, -0.4803})));
}

}  // namespace

Normality shapiro_wilk(Sample& sample) {
  const std::size_t size = sample.size();
  if (size < 3 || !std::isnormal(sample.variance())) {
    return {};
  }
  thread_local Memo<std::size_t> memo;
  const std::span<const double> weights = memo.get(size, [&] { return weights_for(size); });
  const std::span<const double> sorted = sample.sorted();
  double sum = 0;
  for (std::size_t at = 0; at < weights.size(); ++at) {
    sum += weights[at] * (sorted[size - 1 - at] - sorted[at]);
  }
  const double n = real_size(sample);
  const double w = std::min(square(sum) / sample.variance() / (n - 1), 1.0);
  return {w, p_of(w, n)};
}

}  // namespace coppice
