#pragma once

// Earlier results as inputs. Each profile that they store becomes an entry, sorted in among the
// files by its original path, so that it lands on the rank where the file itself would.

#include <span>
#include <string>
#include <vector>

#include "coppice/ingest/input.hpp"
#include "coppice/parallel/communicator.hpp"
#include "ingest/entry.hpp"
#include "ingest/part.hpp"

namespace coppice {

struct InputResults {
  std::vector<std::string> paths;  ///< Indexed by `Entry::result`.
  /// What each lists, less the files that another input gives; on rank 0.
  std::vector<std::vector<Rejection>> rejected;
  std::uint32_t updated = kNone;  ///< The one being updated, which comes last.
  bool is_filtered = false;
  bool is_reconciled = false;  ///< See `Ingested`. On rank 0, as is all that follows.
  Buffer<Cell> stamps;         ///< Those to hand on.

  /// What the result being updated knows, for `match_history` to sort out.
  struct {
    Table origins = make_origins();
    Column stamps;
    bool is_reconciled = false;
  } earlier;
};

/// The entry for a profile that a result stores.
Entry stored_entry(const Origin& origin, std::uint32_t result, ProfileId id);

/// Collective. Replaces the results among the sorted entries of rank 0 with their profiles,
/// and opens the result to update, if there is one.
InputResults open_results(const Communicator& ranks, std::vector<Entry>& entries,
                          const std::string& updated, Leftovers& leftovers);

/// Collective. Reads a shard's stored profiles. A result that any rank finds damaged gives none,
/// and none of its rejections.
std::vector<Part> read_results(const Communicator& ranks, InputResults& results,
                               std::span<const Entry> shard, Leftovers& leftovers);

/// The table `rejected`.
Table rejections_table(std::span<const Rejection> rejections);

}  // namespace coppice
