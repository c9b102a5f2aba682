#pragma once

#include <string>
#include <string_view>

namespace coppice {

/// A unit as a multiple of its base: value * numerator / denominator. Dividing by 1000 is exact
/// where multiplying by 0.001 is not.
struct Unit {
  std::string base;  ///< "sec", "byte", "byte/sec"; empty for counts; else the unit as spelt.
  double numerator = 1;
  double denominator = 1;

  bool operator==(const Unit&) const = default;
  double to_base(double value) const { return value * numerator / denominator; }
};

Unit parse_unit(std::string_view spelling);

}  // namespace coppice
