#pragma once

#include <array>

#include "steps/roofline/counted_work.hpp"
#include "steps/roofline/machine_choice.hpp"

namespace coppice {

/// What the column `note` can say of a row, one bit each. Those from kAbove on are for a point
/// above its roof.
enum PointNote : std::uint8_t {
  kImpossible,
  kNoFlops,
  kNoBytes,
  kNoTime,
  kRange,
  kOtherPeak,
  kAbove,
  kMoreMachines,
  kCoreBytes,
  kInCache,
  kMaybeSingle,
  kLowRoof,
  kWrongCounts,
};
inline constexpr std::array<std::string_view, 13> kPointNotes{
    "a count is negative or infinite",
    "no flops were counted",
    "no bytes were counted at a level of this machine",
    "no positive time is known",
    "the flops are the least that the file allows",
    "the machine has no peak for this precision, so the other is used",
    "above the roof",
    "the ranks may have run on more than one machine: give the scale",
    "these are the core's bytes, but the machine's fastest level is no L1 cache",
    "the data may fit in a cache",
    "the work may be in single precision",
    "the roof may have been measured a little low",
    "the counts, the time or the machine may not be those of this run"};

/// The table `roofline`: each row of the work that has counts, rated against its machine.
Table rate_points(const CountedWork& work, std::span<const Machine> machines, const MachineUse& use,
                  bool is_single, bool has_ranges, ProfileId first_profile);

}  // namespace coppice
