#pragma once

#include <span>

#include "coppice/ingest/input.hpp"
#include "coppice/parallel/team.hpp"
#include "ingest/entry.hpp"
#include "ingest/part.hpp"

namespace coppice {

/// Collective. Parses the files among a shard's entries on this rank's threads.
/// Puts guessed entries right. Marks the entries of containers that proved damaged after some of
/// their members were read.
std::vector<Part> read_files(const Team& team, std::span<Entry> shard, const IngestOptions& options,
                             Mask& has_failed, Leftovers& leftovers);

}  // namespace coppice
