#pragma once

#include <span>

#include "coppice/core/phase_clock.hpp"
#include "coppice/ingest/input.hpp"
#include "coppice/model/ensemble.hpp"
#include "coppice/parallel/team.hpp"

namespace coppice {

/// Where a result keeps `Ingested::stamps`.
inline constexpr const char* kStampsTable = "provenance/files";

struct Ingested {
  Ensemble ensemble;
  /// The `Input::group` through which each of this rank's profiles was reached. Of several, a
  /// file's comes before a result's, and a lower before a higher.
  Buffer<std::uint32_t> group_of;
  /// A distributed table: the files rejected now, and those that input results list.
  Table rejected;
  std::uint64_t rejected_now = 0;
  std::uint64_t skipped = 0;
  std::vector<std::string> results;  ///< The resolved paths of the results among the inputs.
  bool is_filtered = false;          ///< Whether steps had changed the ensemble of one of those.
  std::uint64_t repeated = 0;        ///< How often something was reached again.
  /// On rank 0: whether some column joins values of several types, units or names.
  bool is_reconciled = false;
  /// A distributed table by which an update knows the files that it need not open.
  Table stamps;
};

/// Collective. Lists the inputs, reads a shard of them on each rank, and agrees on one tree and
/// one set of columns. Logs what it passes over. Throws InputError if no profile can be read.
Ingested ingest(const Team& team, std::span<const Input> inputs, const IngestOptions& options,
                PhaseClock& clock);

/// For a job that reads no profile.
Ingested nothing_ingested();

/// Collective. Sets `first_profile` and `all_profiles` from each rank's number of profiles.
void number_profiles(const Communicator& ranks, Ensemble& ensemble);

}  // namespace coppice
