#pragma once

#include <span>
#include <vector>

#include "coppice/ingest/input.hpp"
#include "ingest/entry.hpp"
#include "ingest/part.hpp"

namespace coppice {

/// Drops the profiles that are in the shard twice, as when a file is reached directly and through
/// a result. Returns the others, counted through the parts, in the order of their origins.
Buffer<Row> order_profiles(std::vector<Part>& parts, std::span<const Entry> shard,
                           Leftovers& leftovers);

}  // namespace coppice
