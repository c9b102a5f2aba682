#pragma once

#include <string>
#include <string_view>

namespace coppice {

/// A line for each op.
std::string list_of_ops();

/// The help on an op, on `statistics` or on `expressions`; for `steps`, the reference of all ops in
/// Markdown. Throws UsageError, with the nearest match, on any other topic.
std::string help_on(std::string_view topic);

}  // namespace coppice
