#pragma once

#include <string>
#include <string_view>

#include "formats/generate_program.hpp"
#include "formats/generate_run.hpp"

namespace coppice::synthetic {

/// A way in which Caliper can be told to record a run.
struct Shape {
  std::string_view name;
  double ticks_per_second;
  bool serial;  ///< Whether it suits only runs on one rank.
  std::string (*write)(const Program&, const Run&);
};

/// Throws UsageError if there is no such shape.
const Shape& shape_named(std::string_view name);

/// Whether the files use this name for something of their own, so that no other key can have it.
bool is_reserved_key(std::string_view name);

}  // namespace coppice::synthetic
