#pragma once

#include <cmath>
#include <numbers>
#include <random>
#include <vector>

namespace coppice::test {

using Values = std::vector<double>;

/// Random numbers that are the same with every standard library.
class Noise {
 public:
  double uniform() { return (static_cast<double>(engine_() >> 11U) + 0.5) * 0x1p-53; }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }
  std::size_t below(std::size_t bound) { return engine_() % bound; }
  /// The value with 2% noise.
  double around(double value) { return value * (1 + 0.02 * normal()); }

  /// Whole numbers below `bound`; a small bound gives ties.
  Values whole_numbers(std::size_t count, std::size_t bound) {
    Values values(count);
    for (double& value : values) {
      value = static_cast<double>(below(bound));
    }
    return values;
  }

 private:
  std::mt19937_64 engine_{1};
};

}  // namespace coppice::test
