#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace coppice {

/// A level must hold for this many values. Anything shorter is a spike.
inline constexpr std::size_t kShortestLevel = 3;
inline constexpr double kDefaultShiftAlpha = 0.01;

/// A lasting change in the level of a series.
struct Shift {
  std::size_t at = 0;  ///< The index of the first value after it.
  /// The medians from the previous shift, and up to the next.
  double before = 0;
  double after = 0;
  double relative_change = 0;  ///< (after - before) / |before|; NaN if `before` is 0.
  /// Roughly the chance that an unchanged series of this length shows as clear a shift anywhere.
  double p = 0;
  /// The chance that the shorter of its two levels is a run of spikes, as frequent as they are in
  /// the longer. It matters where noise has heavy tails, as has a sum of regions that each spike.
  double p_spikes = 0;
};

/// The shifts with p below `alpha`, in order. `series` has one value for each night, or other step
/// in time; infinite values are passed over. Takes n log n time.
std::vector<Shift> find_shifts(std::span<const double> series, double alpha = kDefaultShiftAlpha);

}  // namespace coppice
