#include "coppice/stats/statistic.hpp"

#include <fmt/core.h>

#include <cmath>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/stats/normality.hpp"
#include "coppice/stats/outliers.hpp"
#include "coppice/stats/summary.hpp"

namespace coppice {
namespace {

std::optional<Statistic> percentile(std::string_view name) {
  const std::optional<double> percent =
      name.starts_with('p') ? parse_real(name.substr(1)) : std::nullopt;
  if (!percent) {
    return std::nullopt;
  }
  if (std::isnan(*percent) || std::signbit(*percent) || *percent > 100) {
    throw UsageError(fmt::format("no percentile {}: choose from p0 to p100", in_quotes(name)));
  }
  return Statistic{
      .name = fmt::format("p{}", *percent),
      .compute = [fraction = *percent / 100](Sample& sample) { return sample.quantile(fraction); }};
}

/// One end of a confidence interval, such as `ci95_t_low`.
std::optional<Statistic> confidence_limit(std::string_view name) {
  const std::size_t cut = name.find('_');
  if (!name.starts_with("ci") || cut == std::string_view::npos) {
    return std::nullopt;
  }
  const std::optional<double> percent = parse_real(name.substr(2, cut - 2));
  const std::string_view kind = name.substr(cut + 1, 2);
  const std::string_view side = name.substr(cut + 1 + kind.size());
  if (!percent || (kind != "t_" && kind != "z_") || (side != "low" && side != "high")) {
    return std::nullopt;
  }
  if (std::isnan(*percent) || *percent <= 0 || *percent >= 100) {
    throw UsageError(fmt::format("no confidence interval {}: choose a level between 0 and 100",
                                 in_quotes(name)));
  }
  return Statistic{
      .name = fmt::format("ci{}_{}{}", *percent, kind, side),
      .compute = [level = *percent / 100, interval = kind == "t_" ? &t_interval : &z_interval,
                  end = side == "low" ? &Interval::low : &Interval::high](Sample& sample) {
        return interval(sample, level).*end;
      }};
}

}  // namespace

std::span<const Statistic> named_statistics() {
  static const std::vector<Statistic> statistics{
      {"count", "number of profiles that have a value", UnitRule::none,
       [](Sample& sample) { return static_cast<double>(sample.size()); }},
      {"min", "least value", UnitRule::same, &Sample::min, &Sample::exact_min},
      {"max", "greatest value", UnitRule::same, &Sample::max, &Sample::exact_max},
      {"sum", "sum", UnitRule::same, &Sample::sum, &Sample::exact_sum},
      {"mean", "arithmetic mean", UnitRule::same, &Sample::mean},
      {"median", "the 50th percentile", UnitRule::same,
       [](Sample& sample) { return sample.quantile(0.5); }},
      {"var", "variance, divided by n - 1", UnitRule::squared, &Sample::variance},
      {"std", "standard deviation, the root of var", UnitRule::same,
       [](Sample& sample) { return std::sqrt(sample.variance()); }},
      {"cv", "coefficient of variation, std over mean", UnitRule::none, coefficient_of_variation},
      {"mad", "median distance from the median", UnitRule::same, median_absolute_deviation},
      {"iqr", "interquartile range, p75 - p25", UnitRule::same, interquartile_range},
      {"geomean", "geometric mean", UnitRule::same, geometric_mean},
      {"sem", "standard error of the mean", UnitRule::same, standard_error},
      {"lower_fence", "p25 - 1.5 iqr", UnitRule::same,
       [](Sample& sample) { return fences(sample).low; }},
      {"upper_fence", "p75 + 1.5 iqr", UnitRule::same,
       [](Sample& sample) { return fences(sample).high; }},
      {"lower_whisker", "least value within the fences", UnitRule::same,
       [](Sample& sample) { return whiskers(sample).low; }},
      {"upper_whisker", "greatest value within the fences", UnitRule::same,
       [](Sample& sample) { return whiskers(sample).high; }},
      {"shapiro_w", "W of the Shapiro-Wilk test of normality", UnitRule::none,
       [](Sample& sample) { return shapiro_wilk(sample).w; }},
      {"shapiro_p", "p of the Shapiro-Wilk test; small if not normal", UnitRule::none,
       [](Sample& sample) { return shapiro_wilk(sample).p; }},
  };
  return statistics;
}

Statistic find_statistic(std::string_view name) {
  const std::string wanted = lowered(trimmed(name));
  std::vector<std::string> known;
  for (const Statistic& statistic : named_statistics()) {
    if (statistic.name == wanted) {
      return statistic;
    }
    known.push_back(statistic.name);
  }
  for (const auto family : {percentile, confidence_limit}) {
    if (std::optional<Statistic> statistic = family(wanted)) {
      return *statistic;
    }
  }
  known.insert(known.end(), {"p95", "ci95_t_low", "ci95_t_high", "ci95_z_low", "ci95_z_high"});
  throw UsageError(unknown_name("statistic", name, known));
}

}  // namespace coppice
