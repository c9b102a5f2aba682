#include "coppice/stats/mann_whitney.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "coppice/stats/distributions.hpp"
#include "stats/memo.hpp"
#include "stats/numeric.hpp"

namespace coppice {
namespace {

/// Holds the number of ways to interleave two samples, which is at most 128 choose 64.
__extension__ using Ways = unsigned __int128;

/// The chance of no more than each U up to the middle. The ways to reach U are the coefficients of
/// a Gaussian binomial; its recurrence subtracts, so only integers keep it exact.
std::vector<double> chances_of_u(std::size_t fewer, std::size_t more) {
  std::vector<Ways> ways(fewer * more / 2 + 1, 1);
  double all = 1;
  for (std::size_t step = 1; step <= fewer; ++step) {
    for (std::size_t u = ways.size(); u-- > more + step;) {
      ways[u] -= ways[u - more - step];
    }
    for (std::size_t u = step; u < ways.size(); ++u) {
      ways[u] += ways[u - step];
    }
    all = all * static_cast<double>(more + step) / static_cast<double>(step);
  }
  std::vector<double> chances(ways.size());
  std::transform(ways.begin(), ways.end(), chances.begin(),
                 [all](Ways count) { return static_cast<double>(count) / all; });
  return chances;
}

double exact_p(std::size_t first, std::size_t second, std::size_t u) {
  thread_local Memo<std::pair<std::size_t, std::size_t>> memo;
  const std::pair<std::size_t, std::size_t> sizes = std::minmax(first, second);
  const auto chances = memo.get(sizes, [&] { return chances_of_u(sizes.first, sizes.second); });
  return std::min(2 * chances[std::min(u, first * second - u)], 1.0);
}

/// Drops the values at the front that equal `value`, and gives their number.
double take_equal(std::span<const double>& values, double value) {
  std::size_t count = 0;
  while (count < values.size() && values[count] == value) {
    ++count;
  }
  values = values.subspan(count);
  return static_cast<double>(count);
}

}  // namespace

RankTest mann_whitney_test(Sample& first, Sample& second) {
  const double pairs = real_size(first) * real_size(second);
  if (pairs == 0) {
    return {};
  }
  RankTest test{.u = 0};
  double passed = 0;  // Values of the second sample.
  double ties = 0;
  std::span<const double> left = first.sorted();
  std::span<const double> right = second.sorted();
  while (!left.empty() || !right.empty()) {
    const double value =
        right.empty() || (!left.empty() && left[0] < right[0]) ? left[0] : right[0];
    const double in_first = take_equal(left, value);
    const double in_second = take_equal(right, value);
    test.u += in_first * (passed + in_second / 2);
    passed += in_second;
    ties += (in_first + in_second) * (square(in_first + in_second) - 1);
  }
  if (first.min() != second.max() || first.max() != second.min()) {
    const double n = real_size(first) + real_size(second);
    const double deviation = std::sqrt(pairs / 12 * (n + 1 - ties / (n * (n - 1))));
    test.p_normal =
        std::min(2 * normal_tail((std::abs(test.u - pairs / 2) - 0.5) / deviation), 1.0);
  }
  if (ties == 0 && pairs <= kMostExactComparisons) {
    test.p_exact = exact_p(first.size(), second.size(), static_cast<std::size_t>(test.u));
  }
  return test;
}

}  // namespace coppice
