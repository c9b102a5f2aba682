#include "coppice/stats/model_fitter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "coppice/core/error.hpp"
#include "coppice/stats/correlation.hpp"
#include "stats/model_search.hpp"
#include "stats/numeric.hpp"

namespace coppice {
namespace {

constexpr std::size_t kLeastDistinctValues = 3;

/// Extra-P's search space: each exponent, with the powers of the logarithm from 0 up to that given.
constexpr std::array<Factor, 20> kHighestFactors{
    {{0, 1, 2}, {1, 4, 2}, {1, 3, 2}, {1, 2, 2}, {2, 3, 2},  {3, 4, 2}, {4, 5, 0},
     {1, 1, 2}, {5, 4, 1}, {4, 3, 1}, {3, 2, 2}, {5, 3, 0},  {7, 4, 0}, {2, 1, 2},
     {9, 4, 0}, {7, 3, 0}, {5, 2, 2}, {8, 3, 0}, {11, 4, 0}, {3, 1, 1}}};

std::vector<Factor> factors_to_try(bool logarithms, bool negative_exponents) {
  std::vector<Factor> factors;
  for (int sign = 1; sign >= (negative_exponents ? -1 : 1); sign -= 2) {
    for (const auto [numerator, denominator, highest] : kHighestFactors) {
      for (int log = numerator == 0 ? 1 : 0; log <= (logarithms ? highest : 0); ++log) {
        factors.push_back({sign * numerator, denominator, sign * log});
      }
    }
  }
  return factors;
}

/// Profiles grouped by equal parameter values. Points are numbered in ascending order.
struct Points {
  std::vector<std::uint32_t> of_profile;
  std::vector<std::uint32_t> first_profile;
  std::vector<double> repeats;
};

Points group_equal(std::span<const double> keys) {
  Sample sample(keys);
  const Ranking ranking(sample);
  Points points{.of_profile = std::vector<std::uint32_t>(keys.size())};
  std::vector<std::uint32_t> point_of_rank(keys.size());
  for (std::size_t rank = 0; rank < keys.size(); rank += ranking.ties()[rank]) {
    point_of_rank[rank] = static_cast<std::uint32_t>(points.repeats.size());
    points.repeats.push_back(ranking.ties()[rank]);
  }
  points.first_profile.resize(points.repeats.size());
  for (auto profile = static_cast<std::uint32_t>(keys.size()); profile-- > 0;) {
    points.of_profile[profile] = point_of_rank[ranking.smaller()[profile]];
    points.first_profile[points.of_profile[profile]] = profile;
  }
  return points;
}

/// The distinct pairs of an outer and an inner point.
Points crossed(const Points& outer, const Points& inner) {
  std::vector<double> keys(outer.of_profile.size());
  for (std::size_t profile = 0; profile < keys.size(); ++profile) {
    keys[profile] =
        outer.of_profile[profile] * real_size(inner.repeats) + inner.of_profile[profile];
  }
  return group_equal(keys);
}

/// Those of the factors that are finite at all points, and not the same at all.
Candidates tabulate(std::span<const Factor> factors, std::span<const double> parameter,
                    const Points& points) {
  Candidates candidates;
  for (const Factor& factor : factors) {
    std::vector<double> values(points.first_profile.size());
    std::transform(points.first_profile.begin(), points.first_profile.end(), values.begin(),
                   [&](std::uint32_t profile) { return factor.at(parameter[profile]); });
    if (all_finite(values) && varies(values)) {
      candidates.push_back({factor, std::move(values)});
    }
  }
  return candidates;
}

PointValues gather(std::span<const double> values, const Points& points) {
  const std::size_t size = points.repeats.size();
  PointValues measured{points.repeats, std::vector<double>(size), std::vector<double>(size)};
  // Sums start from each point's first value, so equal repeats have exactly that mean.
  for (std::size_t profile = 0; profile < values.size(); ++profile) {
    const std::uint32_t point = points.of_profile[profile];
    const double offset = values[profile] - values[points.first_profile[point]];
    measured.means[point] += offset;
    measured.scatter[point] += square(offset);
  }
  for (std::size_t point = 0; point < size; ++point) {
    const double offset = measured.means[point] / points.repeats[point];
    measured.scatter[point] -= offset * measured.means[point];
    measured.means[point] = values[points.first_profile[point]] + offset;
  }
  return measured;
}

}  // namespace

struct ModelFitter::Prepared {
  Points points;
  bool robust = false;
  std::vector<Candidates> parameters;  ///< Empty if no model can be fitted.
};

ModelFitter::ModelFitter(std::span<const std::span<const double>> parameters,
                         ModelOptions options) {
  if (parameters.empty() || parameters.size() > kMaxModelParameters) {
    throw UsageError(fmt::format("a model takes 1 to {} parameters, not {}", kMaxModelParameters,
                                 parameters.size()));
  }
  if (options.choice == ModelChoice::extrap && parameters.size() > 1) {
    throw UsageError("the choice 'extrap' takes one parameter: use 'robust' for more");
  }
  auto prepared = std::make_shared<Prepared>();
  prepared_ = prepared;
  Points& points = prepared->points;
  bool usable = true;
  for (const std::span<const double> parameter : parameters) {
    Points distinct = group_equal(parameter);
    usable = usable && all_finite(parameter) && distinct.repeats.size() >= kLeastDistinctValues;
    points = points.repeats.empty() ? std::move(distinct) : crossed(points, distinct);
  }
  if (!usable) {
    return;
  }
  const bool plain = parameters.size() == 1 && points.repeats.size() == points.of_profile.size();
  prepared->robust =
      options.choice == ModelChoice::robust || (options.choice == ModelChoice::automatic && !plain);
  for (const std::span<const double> parameter : parameters) {
    // Where it would divide by log2(1), Extra-P drops the positive powers of the logarithm too.
    const double least = *std::min_element(parameter.begin(), parameter.end());
    const bool logarithms =
        options.negative_exponents && !prepared->robust ? least > 1 : least >= 1;
    prepared->parameters.push_back(
        tabulate(factors_to_try(logarithms, options.negative_exponents), parameter, points));
    if (prepared->parameters.back().empty()) {
      prepared->parameters.clear();
      return;
    }
  }
}

std::size_t ModelFitter::points() const { return prepared_->points.repeats.size(); }

ScalingModel ModelFitter::fit(std::span<const double> values) const {
  if (prepared_->parameters.empty()) {
    return {};
  }
  const PointValues measured = gather(values, prepared_->points);
  const ScalingModel constant = constant_model(measured.means);
  if (!std::isfinite(constant.errors.rss)) {
    return {};
  }
  std::optional<ScalingModel> law;
  if (constant.errors.rss > 0) {
    law = prepared_->robust
              ? choose_robustly(prepared_->parameters, measured)
              : choose_as_extrap(prepared_->parameters[0], measured.means, constant.errors.smape);
  }
  return law.value_or(constant);
}

}  // namespace coppice
