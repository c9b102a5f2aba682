#pragma once

#include <span>
#include <vector>

#include "coppice/ingest/input.hpp"
#include "coppice/parallel/team.hpp"
#include "ingest/entry.hpp"

namespace coppice {

/// Collective. Gives rank 0 the files and results that the inputs reach, each once, sorted by
/// resolved path. The ranks and threads share the calls to the file system. Unless it
/// `needs_status`, a lone rank saves most of them, and some entries are guessed.
std::vector<Entry> list_inputs(const Team& team, std::span<const Input> inputs, bool needs_status,
                               Leftovers& leftovers);

/// Collective. Deals the sorted entries of rank 0 out in ranges of about equal cost.
/// Entries that could be the same run stay together.
std::vector<Entry> take_shard(const Communicator& ranks, std::vector<Entry> entries);

/// What reading an entry costs, in bytes parsed.
std::uint64_t cost_of(const Entry& entry);

}  // namespace coppice
