#pragma once

#include <span>
#include <vector>

namespace coppice {

/// The q of each p: the least false discovery rate at which its test counts as significant.
/// A NaN stays one, and is not counted as a test.
std::vector<double> benjamini_hochberg(std::span<const double> p);

}  // namespace coppice
