#pragma once

// What ModelFitter shares with the two ways of choosing a model.

#include <optional>
#include <span>
#include <vector>

#include "coppice/stats/scaling_model.hpp"

namespace coppice {

/// A term is ignored unless, at some point, it is at least this share of the value.
inline constexpr double kNegligible = 0.0005;

/// A factor that a parameter may have, and its value at each distinct point.
struct Candidate {
  Factor factor;
  std::vector<double> values;
};
using Candidates = std::vector<Candidate>;

/// A node's values, gathered by distinct point.
struct PointValues {
  std::span<const double> repeats;
  std::vector<double> means;
  std::vector<double> scatter;  ///< Sums of squares around the means.
};

/// The errors of a model with this many terms.
FitErrors fit_errors(std::span<const double> actual, std::span<const double> predicted,
                     std::size_t terms);
/// The errors' SMAPE alone.
double smape(std::span<const double> actual, std::span<const double> predicted);

ScalingModel constant_model(std::span<const double> means);

/// Whether `coefficient * term` is more than negligible beside the means.
bool contributes(double coefficient, std::span<const double> term, std::span<const double> means);

// Both need finite means that are not all equal, and give nothing if the constant is best.
std::optional<ScalingModel> choose_as_extrap(const Candidates& candidates,
                                             std::span<const double> means, double constant_smape);
std::optional<ScalingModel> choose_robustly(std::span<const Candidates> parameters,
                                            const PointValues& measured);

}  // namespace coppice
