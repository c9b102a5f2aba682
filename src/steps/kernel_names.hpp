#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "coppice/core/ids.hpp"

namespace coppice {

/// For each of Caliper's distinct names of GPU kernels, the index of Nsight Compute's name for the
/// same kernel; kNone if there is none, or if it could be another's.
///
/// The two spell C++ differently. Names are compared as they are; then without return types,
/// namespaces, casts and `const`; then also without parameters; then also without template
/// arguments, where Nsight Compute gives none.
std::vector<std::uint32_t> match_kernels(std::span<const std::string_view> caliper,
                                         std::span<const std::string_view> ncu);

}  // namespace coppice
