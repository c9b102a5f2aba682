#pragma once

// An update: the profiles of the result so far, set against the files that there are now.

#include <span>
#include <vector>

#include "coppice/parallel/communicator.hpp"
#include "ingest/order.hpp"
#include "ingest/results.hpp"
#include "ingest/stamps.hpp"

namespace coppice {

struct UpdateCounts {
  std::uint64_t unchanged = 0;  ///< Profiles whose files were not opened.
  std::uint64_t vanished = 0;   ///< Profiles whose files are gone or changed, moved ones included.
};

/// On rank 0. Replaces the entries of unchanged files with those of their stored profiles. Adds the
/// other profiles of the earlier result as history, unless `prune`.
UpdateCounts match_history(std::vector<Entry>& entries, InputResults& results,
                           const Stamper& stamper, bool prune, Leftovers& leftovers);

/// Collective. Marks as history the stored profiles whose files are gone or changed and whose bytes
/// another input has too, so that a run that has moved between two results counts once.
void mark_moved(const Communicator& ranks, std::span<const Part> parts, std::span<Entry> shard,
                const ProfileOrder& profiles, Leftovers& leftovers);

/// Collective. Unmarks each profile of the history whose bytes another profile has: it has moved.
/// So too if its file has only grown. Returns how many of the history stay, on all ranks.
std::uint64_t drop_moved(const Communicator& ranks, std::span<const Part> parts,
                         std::span<const Entry> shard, ProfileOrder& profiles);

}  // namespace coppice
