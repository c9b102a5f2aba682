#include "coppice/stats/two_sample.hpp"

#include "coppice/stats/distributions.hpp"
#include "stats/numeric.hpp"

namespace coppice {
namespace {

/// The variances of two means, and the degrees of freedom of their sum.
struct Uncertainty {
  double first = NAN;
  double second = NAN;
  double df = NAN;
};

double sum_of_squares(Sample& sample) {
  return sample.size() == 1 ? 0 : sample.variance() * (real_size(sample) - 1);
}

double pooled_df(const Sample& first, const Sample& second) {
  return real_size(first) + real_size(second) - 2;
}

double pooled_variance(Sample& first, Sample& second) {
  return (sum_of_squares(first) + sum_of_squares(second)) / pooled_df(first, second);
}

Uncertainty pooled(Sample& first, Sample& second) {
  const double variance = pooled_variance(first, second);
  if (!std::isnormal(variance)) {
    return {};
  }
  return {variance / real_size(first), variance / real_size(second), pooled_df(first, second)};
}

Uncertainty separate(Sample& first, Sample& second) {
  const double of_first = first.variance() / real_size(first);
  const double of_second = second.variance() / real_size(second);
  const double sum = of_first + of_second;
  if (!std::isnormal(sum)) {
    return {};
  }
  return {of_first, of_second,
          1 / (square(of_first / sum) / (real_size(first) - 1) +
               square(of_second / sum) / (real_size(second) - 1))};
}

TTest t_test(double difference, const Uncertainty& uncertainty) {
  const double t = difference / std::sqrt(uncertainty.first + uncertainty.second);
  return {t, uncertainty.df, t_two_sided(t, uncertainty.df)};
}

}  // namespace

TTest welch_test(Sample& first, Sample& second) {
  return t_test(first.mean() - second.mean(), separate(first, second));
}

TTest student_test(Sample& first, Sample& second) {
  return t_test(first.mean() - second.mean(), pooled(first, second));
}

Interval prediction_interval(Sample& sample, double level) {
  if (!std::isnormal(sample.variance())) {
    return {};
  }
  const double n = real_size(sample);
  const double margin = t_critical(level, n - 1) * std::sqrt(sample.variance() * (1 + 1 / n));
  return {sample.mean() - margin, sample.mean() + margin};
}

Ratio ratio_of_means(Sample& first, Sample& second, double level) {
  const double ratio = finite_or_nan(first.mean() / finite_or_nan(second.mean()));
  const Uncertainty uncertainty =
      first.size() == 1 || second.size() == 1 ? pooled(first, second) : separate(first, second);
  // The ends r solve (ratio - r)^2 = above + r^2 below.
  const double scale = square(t_critical(level, uncertainty.df) / second.mean());
  const double above = scale * uncertainty.first;
  const double below = scale * uncertainty.second;
  if (!(below < 1)) {
    return {ratio, {}};
  }
  const double margin = std::sqrt(above * (1 - below) + square(ratio) * below);
  return {ratio, {(ratio - margin) / (1 - below), (ratio + margin) / (1 - below)}};
}

double effect_size(Sample& first, Sample& second) {
  return finite_or_nan((first.mean() - second.mean()) /
                       finite_or_nan(std::sqrt(pooled_variance(first, second))));
}

Scores scores(Sample& first, Sample& second) {
  const double difference = first.mean() - second.mean();
  const double of_first = std::sqrt(first.variance());
  const double of_second = std::sqrt(second.variance());
  const double variances = first.variance() + second.variance();
  const double distance =
      finite_or_nan(std::log1p(square(of_first - of_second) / (2 * of_first * of_second)) / 2 +
                    square(difference) / (4 * variances));
  const double hellinger_squared = -std::expm1(-distance);
  const double sign = difference < 0 ? -1 : 1;
  return {
      .delta_stdnorm = finite_or_nan(difference + (of_first - of_second) / std::abs(difference)),
      .delta_cv = difference + coefficient_of_variation(first) - coefficient_of_variation(second),
      .bhattacharyya = distance,
      .hellinger_squared = hellinger_squared,
      .hellinger = std::sqrt(hellinger_squared),
      .signed_bhattacharyya = sign * distance,
      .signed_hellinger_squared = sign * hellinger_squared};
}

}  // namespace coppice
