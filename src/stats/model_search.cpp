#include <algorithm>
#include <limits>

#include "coppice/stats/sample.hpp"
#include "stats/model_search.hpp"
#include "stats/numeric.hpp"

namespace coppice {

double smape(std::span<const double> actual, std::span<const double> predicted) {
  double sum = 0;
  for (std::size_t at = 0; at < actual.size(); ++at) {
    const double size = std::abs(actual[at]) + std::abs(predicted[at]);
    sum += std::abs(predicted[at] - actual[at]) /
           std::max(size, std::numeric_limits<double>::denorm_min());
  }
  return 200 * sum / real_size(actual);
}

FitErrors fit_errors(std::span<const double> actual, std::span<const double> predicted,
                     std::size_t terms) {
  const double n = real_size(actual);
  const double mean = accurate_sum(actual) / n;
  FitErrors errors{0, 0, 0, smape(actual, predicted)};
  double total = 0;
  for (std::size_t at = 0; at < actual.size(); ++at) {
    const double error = predicted[at] - actual[at];
    const double relative = actual[at] == 0 ? 0 : error / actual[at];
    errors.rss += square(error);
    errors.relative_rss += square(relative);
    errors.relative_error += std::abs(relative) / n;
    total += square(actual[at] - mean);
  }
  if (terms > 0) {
    errors.adjusted_r2 = 1 - errors.rss / total * (n - 1) / (n - 1 - static_cast<double>(terms));
  }
  return errors;
}

ScalingModel constant_model(std::span<const double> means) {
  const double mean = varies(means) ? accurate_sum(means) / real_size(means) : means[0];
  return {mean, {}, fit_errors(means, std::vector(means.size(), mean), 0)};
}

bool contributes(double coefficient, std::span<const double> term, std::span<const double> means) {
  for (std::size_t at = 0; at < means.size() && coefficient != 0; ++at) {
    if (std::abs(coefficient * term[at]) >= kNegligible * std::abs(means[at])) {
      return true;
    }
  }
  return false;
}

}  // namespace coppice
