#pragma once

// What a node or a device can do at best; docs/roofline.md describes the files.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace coppice {

enum Precision : std::uint8_t { kDouble, kSingle };
inline constexpr std::array<std::string_view, 2> kPrecisionNames{"double", "single"};

struct Ceiling {
  std::string name;
  double rate;  ///< GFLOP/s or GB/s, both of 10^9.
};

/// A level of memory. The first ceiling is its roof; lower ones hold while some tuning is missing.
struct MemoryLevel {
  std::string name;
  std::vector<Ceiling> ceilings;
};

/// Has a level of memory and the ceilings of at least one precision. All lists go from the fastest
/// to the slowest, so main memory is the last level.
struct Machine {
  std::string name;
  std::array<std::vector<Ceiling>, 2> compute;  ///< By Precision.
  std::vector<MemoryLevel> memory;
  double ranks = 0;  ///< How many ranks of a run share one such machine; 0 if unknown.
};

/// The longest machine file, in bytes, and the most ceilings in it.
inline constexpr std::size_t kLongestMachineFile = std::size_t{16} << 20U;
inline constexpr std::size_t kMostCeilings = 200;

/// From our TOML, ERT's JSON or NERSC's data file, told by content. `specified` takes ERT's
/// data-sheet figures instead of the measured ones. Throws InputError.
Machine parse_machine(std::string_view text, bool specified = false);

}  // namespace coppice
