#pragma once

// What Caliper's metric names mean. A name is a chain of operators, outermost first, and then the
// measured quantity: `avg#inclusive#sum#time.duration`.

#include <string_view>

#include "coppice/model/metric.hpp"

namespace coppice::cali {

/// False for numbers that label a record: its order, an iteration, an event, a message tag.
bool is_metric(std::string_view name);

/// `unit` is the declared one, if any.
Metric describe_metric(std::string_view name, std::string_view alias, std::string_view unit);

/// Whether only the writer's version can tell the unit of a described metric.
bool unit_depends_on_version(const Metric& metric);

/// The unit of `time.duration` in files of this Caliper version; empty where users could choose.
std::string_view duration_unit(std::string_view version);

}  // namespace coppice::cali
