#pragma once

#include <span>
#include <vector>

#include "coppice/ingest/input.hpp"
#include "ingest/entry.hpp"
#include "ingest/part.hpp"

namespace coppice {

/// The profiles of some parts, counted through them.
struct ProfileOrder {
  Buffer<Row> order;  ///< By their origins.
  Mask keep;
};

/// Does not keep a profile that is in the shard twice, as when a file is reached directly and
/// through a result, nor those of the entries marked as failed.
ProfileOrder order_profiles(std::span<const Part> parts, std::span<const Entry> shard,
                            const Mask& has_failed, Leftovers& leftovers);

/// Takes the profiles that are not kept out of the parts; returns the order of the others.
Buffer<Row> drop_profiles(std::vector<Part>& parts, ProfileOrder profiles);

}  // namespace coppice
