#pragma once

// Laws of cost in Extra-P's performance model normal form. ModelFitter finds them.

#include <array>
#include <cmath>
#include <span>
#include <string>
#include <vector>

namespace coppice {

inline constexpr std::size_t kMaxModelParameters = 3;

/// p^(numerator / denominator) * log2(p)^log_exponent. The default is the constant 1.
struct Factor {
  int numerator = 0;
  int denominator = 1;
  int log_exponent = 0;

  double exponent() const { return static_cast<double>(numerator) / denominator; }
  double at(double p) const;
  bool operator==(const Factor&) const = default;
};

struct ModelTerm {
  double coefficient = 0;
  std::array<Factor, kMaxModelParameters> factors{};  ///< One for each parameter.
};

/// Errors at the distinct points, each predicted without itself. A constant is judged on all.
struct FitErrors {
  double rss = NAN;
  double relative_rss = NAN;    ///< Each error over its value. Values of 0 add nothing.
  double relative_error = NAN;  ///< The mean size of those.
  double smape = NAN;           ///< In percent.
  double adjusted_r2 = NAN;     ///< NaN for a constant.
};

/// A constant plus terms.
struct ScalingModel {
  double constant = NAN;
  std::vector<ModelTerm> terms;
  FitErrors errors;

  bool exists() const { return !std::isnan(constant); }
  /// `point` has one value for each parameter. The result may be negative.
  double predict(std::span<const double> point) const;
  /// Such as "1.5 + 0.25 * p^(3/2) * log2(p)", to six digits. Empty if there is no model.
  std::string formula(std::span<const std::string> parameter_names) const;
};

}  // namespace coppice
