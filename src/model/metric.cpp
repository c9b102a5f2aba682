#include "coppice/model/metric.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>

#include "coppice/core/enum_names.hpp"
#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"

namespace coppice {
namespace {

constexpr std::array<std::string_view, 3> kScopeNames{"inclusive", "exclusive", "neither"};
constexpr std::array<std::string_view, 6> kCombineNames{"sum",  "min",   "max",
                                                        "mean", "first", "none"};

/// A name, and the one that stands for its quantity. Caliper 2.10 replaced `time.duration` with
/// `time.duration.ns`, and its built-in profiles then scale that to seconds.
constexpr std::array<std::pair<std::string_view, std::string_view>, 15> kSynonyms{{
    {"min#sum#sum#time.duration", "min#scale#sum#time.duration.ns"},
    {"max#sum#sum#time.duration", "max#scale#sum#time.duration.ns"},
    {"avg#sum#sum#time.duration", "avg#scale#sum#time.duration.ns"},
    {"sum#sum#sum#time.duration", "sum#scale#sum#time.duration.ns"},
    {"max#sum#time.duration", "max#scale#time.duration.ns"},
    {"avg#loop.iterations/time.duration", "avg#ratio#loop.iterations/time.duration.ns"},
    {"avg#ratio#loop.iterations/time.duration", "avg#ratio#loop.iterations/time.duration.ns"},
    {"time.duration.ns", "time.duration"},
    {"min#time.duration.ns", "min#time.duration"},
    {"max#time.duration.ns", "max#time.duration"},
    {"avg#time.duration.ns", "avg#time.duration"},
    {"sum#time.duration.ns", "sum#time.duration"},
    {"sum#sum#time.duration.ns", "sum#sum#time.duration"},
    {"inclusive#sum#time.duration.ns", "inclusive#sum#time.duration"},
    {"iscale#sum#time.duration.ns", "inclusive#sum#time.duration"},
}};

}  // namespace

std::string_view name_of(Scope scope) { return kScopeNames.at(static_cast<std::size_t>(scope)); }

std::string_view name_of(Combine combine) {
  return kCombineNames.at(static_cast<std::size_t>(combine));
}

Field field_of(const MetricColumn& column) {
  const Metric& metric = column.metric;
  return {.name = column.label,
          .unit = metric.unit,
          .native = metric.name,
          .alias = metric.alias,
          .scope = std::string(name_of(metric.scope)),
          .combine = std::string(name_of(metric.combine)),
          .weight = metric.weight,
          .additive = metric.additive ? "yes" : "no"};
}

Metric metric_of(const Field& field) {
  const auto scope = enum_named<Scope>(kScopeNames, field.scope);
  const auto combine = enum_named<Combine>(kCombineNames, field.combine);
  if (!scope || !combine) {
    throw InputError(
        fmt::format("the metric {} has no known scope or rule", in_quotes(field.name)));
  }
  return {field.native, field.alias, field.unit, *scope, *combine, field.additive == "yes",
          field.weight};
}

std::string_view quantity_of(std::string_view name) {
  for (const auto& [synonym, quantity] : kSynonyms) {
    if (synonym == name) {
      return quantity;
    }
  }
  return name;
}

const MetricColumn* find_metric(std::span<const MetricColumn> metrics, std::string_view name) {
  const std::array<std::function<bool(const MetricColumn&)>, 4> ways{
      [&](const MetricColumn& column) { return column.label == name; },
      [&](const MetricColumn& column) { return column.metric.name == name; },
      [&](const MetricColumn& column) { return !name.empty() && column.metric.alias == name; },
      [&](const MetricColumn& column) {
        return quantity_of(column.metric.name) == quantity_of(name);
      }};
  for (const auto& matches : ways) {
    const auto first = std::find_if(metrics.begin(), metrics.end(), matches);
    if (first == metrics.end()) {
      continue;
    }
    const auto second = std::find_if(first + 1, metrics.end(), matches);
    if (second != metrics.end()) {
      throw UsageError(fmt::format("several metrics are called {}; say which, such as {} or {}",
                                   in_quotes(name), in_quotes(first->label),
                                   in_quotes(second->label)));
    }
    return &*first;
  }
  return nullptr;
}

const MetricColumn& metric_named(std::span<const MetricColumn> metrics, std::string_view name) {
  const MetricColumn* column = find_metric(metrics, name);
  if (column == nullptr) {
    throw UsageError(unknown_name("metric", name, labels_of(metrics)));
  }
  return *column;
}

std::vector<const MetricColumn*> metrics_named(std::span<const MetricColumn> metrics,
                                               std::span<const std::string> names) {
  std::vector<const MetricColumn*> chosen;
  for (const std::string& name : names) {
    const MetricColumn* column = &metric_named(metrics, name);
    if (std::find(chosen.begin(), chosen.end(), column) == chosen.end()) {
      chosen.push_back(column);
    }
  }
  if (names.empty()) {
    for (const MetricColumn& column : metrics) {
      chosen.push_back(&column);
    }
  }
  return chosen;
}

std::vector<std::string> labels_of(std::span<const MetricColumn> metrics) {
  std::vector<std::string> labels;
  for (const MetricColumn& column : metrics) {
    labels.push_back(column.label);
  }
  return labels;
}

}  // namespace coppice
