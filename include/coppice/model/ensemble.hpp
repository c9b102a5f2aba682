#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "coppice/core/table.hpp"
#include "coppice/model/measurements.hpp"

namespace coppice {

/// The kinds of records in a profile.
enum Section : std::uint8_t {
  kPerf,          ///< On the call tree.
  kUnattributed,  ///< Outside every region; its tree is one node without a name.
  kTimeseries,    ///< Blocks of loop iterations; its tree has a root for each loop.
};
inline constexpr std::array<std::string_view, 3> kSectionNames{"perf", "unattributed",
                                                               "timeseries"};

/// Where a profile came from. Profiles are numbered in the order of these members.
struct Origin {
  std::string_view path;      ///< Absolute, links resolved.
  std::string_view member;    ///< Inside a tar or zip archive; else empty.
  std::uint64_t index = 0;    ///< Among the profiles of its file.
  std::int64_t modified = 0;  ///< The file's time, in nanoseconds since 1970.
  std::uint64_t hash = 0;     ///< Of the profile's bytes.
  std::uint64_t size = 0;     ///< The file's, in bytes.
  std::string_view format;

  auto operator<=>(const Origin&) const = default;

  /// Whether both are one run, whatever has since been done to the file's time and length.
  bool is_same_run(const Origin& other) const {
    return path == other.path && member == other.member && index == other.index &&
           hash == other.hash;
  }
};

/// A table of origins without rows.
Table make_origins();
void push_origin(Table& origins, const Origin& origin);
/// The views last while the table is unchanged.
Origin origin_at(const Table& origins, std::size_t row);
/// How tables show a profile: its path, then `/member`, then `#index` for all but a file's first.
std::string display_name(const Origin& origin);

/// One rank's profiles. Each rank holds a range of all profiles, in rank order.
struct Ensemble {
  ProfileId first_profile = 0;  ///< The id, over all ranks, of this rank's first profile.
  ProfileId all_profiles = 0;   ///< How many there are on all ranks.
  Table origins = make_origins();
  Table metadata;  ///< A row for each profile and a text column for each key, sorted by key.
  std::array<Measurements, 3> sections;

  std::size_t profiles() const { return origins.rows; }
  Measurements& perf() { return sections[kPerf]; }
  const Measurements& perf() const { return sections[kPerf]; }
};

/// Throws UsageError, with the nearest match, if no profile has the key.
const Column& metadata_named(const Ensemble& ensemble, std::string_view key);

/// Drops this rank's unmarked profiles and their rows. Ids over all ranks, and the nodes, metrics
/// and keys that are left without values, are the caller's to put right.
void keep_profiles(Ensemble& ensemble, const Mask& keep, const ForEach& for_each = in_turn);

}  // namespace coppice
