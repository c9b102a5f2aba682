#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/core/table.hpp"

namespace coppice {

/// Whether a node's value covers its descendants.
enum class Scope : std::uint8_t { inclusive, exclusive, neither };

/// How several values become one. `none` gives a missing value: there is no right one.
enum class Combine : std::uint8_t { sum, min, max, mean, first, none };

std::string_view name_of(Scope scope);
std::string_view name_of(Combine combine);

/// A measured quantity, as a profile describes it.
struct Metric {
  std::string name;  ///< Native: what identifies it.
  std::string alias;
  std::string unit;  ///< Empty if unknown or none.
  Scope scope = Scope::exclusive;
  Combine combine = Combine::sum;  ///< For repeated records, threads and time steps.
  bool additive = true;            ///< Whether values of different nodes may be added.
  std::string weight;              ///< The metric that weighs a mean; empty for equal weights.

  auto operator<=>(const Metric&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& name& alias& unit& scope& combine& additive& weight;
  }
};

struct MetricColumn {
  Metric metric;
  std::string label;  ///< What tables call it; unique within an ensemble.
  Column values;
};

/// Describes a metric in a table, and back. `metric_of` throws InputError on unknown words.
Field field_of(const MetricColumn& column);
Metric metric_of(const Field& field);

/// The name under which the versions of a profiler's one quantity meet; else `name` itself.
std::string_view quantity_of(std::string_view name);

/// The metric with this label, native name or alias; null if there is none.
/// Throws UsageError if it could be several.
const MetricColumn* find_metric(std::span<const MetricColumn> metrics, std::string_view name);
/// As `find_metric`, but throws UsageError with the nearest match if there is none.
const MetricColumn& metric_named(std::span<const MetricColumn> metrics, std::string_view name);
/// The named metrics without repeats, or all of them if no name is given.
std::vector<const MetricColumn*> metrics_named(std::span<const MetricColumn> metrics,
                                               std::span<const std::string> names);
std::vector<std::string> labels_of(std::span<const MetricColumn> metrics);

/// What to show if the user names no metric: the typical rank's inclusive time, or the nearest
/// thing to it. Throws UsageError if there are no metrics.
const MetricColumn& main_metric(std::span<const MetricColumn> metrics);

}  // namespace coppice
