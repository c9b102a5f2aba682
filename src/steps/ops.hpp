#pragma once

#include <vector>

#include "coppice/steps/op.hpp"

namespace coppice {

/// In the order in which help lists them.
std::vector<Op> built_in_ops();

}  // namespace coppice
