#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <span>

namespace coppice {

inline double square(double value) { return value * value; }

/// The size of a container, for use in a formula.
template <class Container>
double real_size(const Container& container) {
  return static_cast<double>(std::size(container));
}

inline double finite_or_nan(double value) { return std::isfinite(value) ? value : NAN; }

inline bool varies(std::span<const double> values) {
  return std::adjacent_find(values.begin(), values.end(), std::not_equal_to()) != values.end();
}

inline bool all_finite(std::span<const double> values) {
  return std::all_of(values.begin(), values.end(), [](double x) { return std::isfinite(x); });
}

}  // namespace coppice
