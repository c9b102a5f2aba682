#pragma once

// Where the measuring threads run, and how much data fits each level of memory there.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "coppice/parallel/team.hpp"

namespace coppice {

struct Places {
  std::vector<int> processors;  ///< For each thread of this rank.
  std::uint64_t hosts = 0;
  std::uint64_t threads = 0;  ///< Of all ranks.
  /// The levels of cache that all threads have, nearest first, and then main memory.
  std::vector<std::string> levels;
  /// For each thread and level, a size that this level holds and the one before does not.
  std::vector<std::vector<std::size_t>> block_bytes;
};

/// Collective. Gives each thread a processor of its own, and whole cores before their second
/// hardware threads. Warns if that leaves cores idle or crowded.
Places find_places(const Team& team);

/// Keeps the calling thread on one processor, if the system lets it.
void pin_thread(int processor);

}  // namespace coppice
