#include "coppice/stats/false_discovery.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "stats/numeric.hpp"

namespace coppice {

std::vector<double> benjamini_hochberg(std::span<const double> p) {
  std::vector<std::pair<double, std::size_t>> tests;
  for (std::size_t at = 0; at < p.size(); ++at) {
    if (!std::isnan(p[at])) {
      tests.emplace_back(p[at], at);
    }
  }
  std::sort(tests.begin(), tests.end());
  std::vector<double> q(p.size(), NAN);
  double least = 1;
  for (std::size_t rank = tests.size(); rank > 0; --rank) {
    const auto [value, at] = tests[rank - 1];
    least = std::min(least, value * real_size(tests) / static_cast<double>(rank));
    q[at] = least;
  }
  return q;
}

}  // namespace coppice
