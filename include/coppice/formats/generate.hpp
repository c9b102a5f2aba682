#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coppice/core/for_each.hpp"

namespace coppice {

/// Describes an archive of synthetic Caliper profiles: the runs of an imaginary program.
///
/// Successive profiles sweep all combinations of `ranks`, `sizes` and `metadata`, the first
/// changing fastest, and then repeat. What is left unset is the program's own choice.
struct Recipe {
  /// A metadata key and the values that it takes in turn; integers if all of them are.
  struct Key {
    std::string name;
    std::vector<std::string> values;
  };

  /// From profile `first` on, regions of this name and all below them take `factor` times as long.
  struct Slowdown {
    std::string region;
    double factor = 1;
    std::uint64_t first = 0;
  };

  /// Chooses the chance effects only: trees and laws are the same for every seed.
  std::uint64_t seed = 1;
  /// What a file holds. "spot": times reduced over the ranks; "ranks": a record for each rank;
  /// "kernels": one rank's times in nanoseconds, with work counts and top-down shares.
  std::string shape = "spot";
  /// "sort", "solver" or "kernels". If empty, "kernels" for that shape and "sort" for the others.
  std::string program;
  std::optional<std::uint32_t> nodes;  ///< The program's tree is cut or grown to this size.
  std::uint32_t metrics = 0;           ///< Counters, besides the metrics of the shape.
  std::optional<std::uint32_t> metrics_per_profile;  ///< How many of them a profile has.
  std::vector<std::uint32_t> ranks;                  ///< The keys `jobsize` and `mpi.world.size`.
  std::vector<std::uint64_t> sizes;                  ///< The key `problem_size`.
  /// Adds keys or replaces their values. `algorithm`, `compiler` and `tuning` change the time of
  /// computing regions; spellings that differ only in case and punctuation do so alike.
  std::vector<Key> metadata;
  std::vector<Slowdown> slowdowns;
  double noise = 0.02;  ///< Standard deviation of a region's own time, relative to that time.
  double drift = 0;     ///< The correlation between that noise in successive profiles.
  double spikes = 0;    ///< The chance that a region takes 1.5 to 3 times as long in a run.
  /// The chance that a profile lacks a leaf, whose time then goes to its parent, or a minor key.
  std::optional<double> missing;
  std::uint32_t interval_seconds = 60;  ///< Between launches; the first is at 2024-01-01 UTC.
  std::uint32_t per_folder = 1000;      ///< Profiles in each sub-folder; 0 for no sub-folders.
};

/// Profiles are numbered from 0 to below this.
inline constexpr std::uint64_t kMaxGeneratedProfiles = 1'000'000'000;

/// Makes the profiles of a recipe. A profile's bytes depend on the recipe and its number alone, on
/// any platform. Safe to use from several threads.
class Generator {
 public:
  /// Throws UsageError if the recipe is wrong or too large.
  explicit Generator(Recipe recipe);

  /// Where a profile belongs within the archive's folder.
  std::filesystem::path path(std::uint64_t profile) const;
  /// The text of its .cali file.
  std::string text(std::uint64_t profile) const;

 private:
  struct Setup;
  std::shared_ptr<const Setup> setup_;
};

/// Which profiles to write, and where.
struct ArchivePart {
  std::filesystem::path folder;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  bool overwrite = false;
};

/// Writes profiles, creating folders as needed, and returns their size in bytes. Unless
/// `overwrite`, throws OutputError before writing anything if a different file is in the way.
std::uint64_t generate_archive(const Generator& generator, const ArchivePart& part,
                               const ForEach& for_each = in_turn);

}  // namespace coppice
