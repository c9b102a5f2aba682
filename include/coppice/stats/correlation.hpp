#pragma once

// Correlation of paired values. Both sides have the same size. With fewer than 3 pairs or no
// spread on a side, the result is NaN.

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "coppice/stats/sample.hpp"

namespace coppice {

struct Correlation {
  double coefficient = NAN;
  double p = NAN;  ///< Two-sided.
};

/// The order of a sample's values. One ranking serves both coefficients and any number of partners.
class Ranking {
 public:
  explicit Ranking(Sample& sample);

  /// For each value, the number of smaller ones.
  std::span<const std::uint32_t> smaller() const { return smaller_; }
  /// For each number of smaller values, how many values have it: the sizes of ties, and zeros.
  std::span<const std::uint32_t> ties() const { return ties_; }

 private:
  std::vector<std::uint32_t> smaller_;
  std::vector<std::uint32_t> ties_;
};

/// NaN if a value is infinite.
Correlation pearson(std::span<const double> x, std::span<const double> y);
Correlation spearman(const Ranking& x, const Ranking& y);
/// Tau-b. Without ties, p is exact for up to 33 pairs or an order at most one swap from perfect.
Correlation kendall(const Ranking& x, const Ranking& y);

}  // namespace coppice
