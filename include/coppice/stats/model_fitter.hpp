#pragma once

#include <array>
#include <memory>
#include <span>
#include <string_view>

#include "coppice/stats/scaling_model.hpp"

namespace coppice {

/// How a law is chosen among the candidates.
enum class ModelChoice {
  automatic,  ///< `extrap` for one parameter without repeats, else `robust`.
  extrap,     ///< As Extra-P does, from the mean at each point. For one parameter only.
  robust,     ///< By relative errors; only significant terms; simple exponents where in doubt.
};
inline constexpr std::array<std::string_view, 3> kModelChoiceNames{"auto", "extrap", "robust"};

struct ModelOptions {
  ModelChoice choice = ModelChoice::automatic;
  bool negative_exponents = false;  ///< For strong scaling.
};

/// Fits scaling models over given parameter values. One fitter serves all nodes that have the same
/// profiles, from any number of threads.
class ModelFitter {
 public:
  /// `parameters` holds, for each parameter, its value in each profile. Throws UsageError unless
  /// there are 1 to kMaxModelParameters, or for the `extrap` choice with more than one.
  explicit ModelFitter(std::span<const std::span<const double>> parameters,
                       ModelOptions options = {});

  /// The number of distinct combinations of parameter values.
  std::size_t points() const;

  /// `values` has one value for each profile. There is no model if anything is infinite, or if a
  /// parameter has fewer than three distinct values.
  ScalingModel fit(std::span<const double> values) const;

 private:
  struct Prepared;
  std::shared_ptr<const Prepared> prepared_;
};

}  // namespace coppice
