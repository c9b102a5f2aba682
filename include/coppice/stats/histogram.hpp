#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "coppice/stats/sample.hpp"

namespace coppice {

inline constexpr std::size_t kMaxBins = 10'000;

/// NumPy's rules for the width of a bin. `automatic` is the narrower of `fd` and `sturges`.
enum class BinRule { automatic, fd, scott, sturges, doane, rice, sqrt };
inline constexpr std::array<std::string_view, 7> kBinRuleNames{"auto",  "fd",   "scott", "sturges",
                                                               "doane", "rice", "sqrt"};

// Edges ascend and cover the finite values; with no finite value there are none.

/// Equal bins from the least to the greatest value or, if those are equal, 0.5 to either side.
/// The number of bins is held between 1 and kMaxBins.
std::vector<double> edges_by_count(Sample& sample, std::size_t bins);
std::vector<double> edges_by_rule(Sample& sample, BinRule rule);
/// Edges at multiples of `width`, which is doubled until kMaxBins are enough and the edges differ.
/// None unless the width is positive.
std::vector<double> edges_by_width(Sample& sample, double width);

/// The number of values in each bin. A bin holds its lower edge; the last holds both.
std::vector<std::uint64_t> bin_counts(Sample& sample, std::span<const double> edges);

}  // namespace coppice
