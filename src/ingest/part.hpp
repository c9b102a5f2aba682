#pragma once

#include <vector>

#include "coppice/model/ensemble.hpp"

namespace coppice {

/// The profiles that one thread read, or that one result gave.
struct Part {
  Ensemble ensemble;
  std::vector<std::uint32_t> entry_of;  ///< For each profile, its entry in the shard.
};

}  // namespace coppice
