#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/stats/sample.hpp"

namespace coppice {

/// How the unit of a statistic follows from that of its metric.
enum class UnitRule { same, squared, none };

/// A function from a sample to one number; NaN where it is undefined.
struct Statistic {
  std::string name;
  std::string_view description;
  UnitRule unit = UnitRule::same;
  std::function<double(Sample&)> compute;
  /// Set if the statistic of integers is an integer. Gives null on overflow.
  std::optional<Cell> (Sample::*exact)() const = nullptr;
};

/// Every statistic with a fixed name. Percentiles, `pNN`, and the ends of confidence intervals,
/// `ciNN_t_low`, `ciNN_t_high`, `ciNN_z_low` and `ciNN_z_high`, come on top.
std::span<const Statistic> named_statistics();

/// Throws UsageError if there is none of this name.
Statistic find_statistic(std::string_view name);

}  // namespace coppice
