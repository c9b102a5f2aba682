#include "coppice/stats/distributions.hpp"

#include <boost/math/distributions/fisher_f.hpp>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numbers>
#include <utility>

#include "stats/memo.hpp"

namespace coppice {
namespace {

namespace math = boost::math;
namespace policies = math::policies;

using Policy = policies::policy<
    policies::domain_error<policies::ignore_error>, policies::pole_error<policies::ignore_error>,
    policies::overflow_error<policies::ignore_error>,
    policies::evaluation_error<policies::ignore_error>,
    policies::rounding_error<policies::ignore_error>, policies::promote_double<false>>;
using StudentsT = math::students_t_distribution<double, Policy>;

}  // namespace

double normal_tail(double z) { return std::erfc(z / std::numbers::sqrt2) / 2; }

double normal_quantile(double share) {
  return quantile(math::normal_distribution<double, Policy>(), share);
}

double t_two_sided(double t, double df) {
  if (std::isnan(t) || !(df > 0)) {
    return NAN;
  }
  return std::isinf(t * t) ? 0 : 2 * cdf(StudentsT(df), -std::abs(t));
}

double t_critical(double level, double df) {
  const bool valid = df > 0 && level > 0 && level < 1;
  if (!valid) {
    return NAN;
  }
  const auto compute = [&] { return -quantile(StudentsT(df), (1 - level) / 2); };
  if (df != std::floor(df)) {
    return compute();
  }
  thread_local Memo<std::pair<double, double>> memo;
  return memo.get({level, df}, [&] { return std::vector{compute()}; })[0];
}

double f_tail(double f, double df_between, double df_within) {
  const bool valid = f >= 0 && df_between > 0 && df_within > 0;
  if (!valid) {
    return NAN;
  }
  const math::fisher_f_distribution<double, Policy> fisher(df_between, df_within);
  return std::isinf(f * df_between) ? 0 : cdf(complement(fisher, f));
}

double binomial_tail(double hits, double trials, double chance) {
  return hits <= 0 ? 1 : math::ibeta(hits, trials - hits + 1, chance, Policy());
}

}  // namespace coppice
