#include "coppice/stats/statistic.hpp"

#include <fmt/core.h>

#include <cmath>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"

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
  if (std::optional<Statistic> statistic = percentile(wanted)) {
    return *statistic;
  }
  known.emplace_back("p95");
  throw UsageError(unknown_name("statistic", name, known));
}

std::vector<std::string> default_statistics() {
  return {"count", "min", "max", "sum", "mean", "median", "var", "std", "p25", "p75"};
}

}  // namespace coppice
