#pragma once

#include <iosfwd>
#include <span>

#include "coppice/steps/op.hpp"

namespace coppice {

/// Prints the start of each step's table in the result at `path`: a few rows, in 100 columns.
void print_glances(std::ostream& out, const std::string& path, std::span<const Step> steps);

}  // namespace coppice
