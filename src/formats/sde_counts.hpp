#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <string_view>

namespace coppice {

/// What a section of an Intel SDE mix file says of flops and bytes. Exact up to 2^53.
class SdeCounts {
 public:
  struct Range {
    double least = 0;
    double most = 0;
  };

  /// Takes a line of the section.
  void add(std::string_view key, double count);
  void add(const SdeCounts& other, double factor = 1);

  /// An FMA is two. Masked lanes, and FMAs of unknown width, leave a range.
  Range flops(bool is_single) const;

  double instructions = 0;
  double bytes_read = 0;
  double bytes_written = 0;

 private:
  /// SDE counts each arithmetic instruction once, as plain or as masked; FMAs are among those.
  enum Kind : std::uint8_t { kPlain, kMasked, kFused };
  /// By precision and then by lanes; FMAs of unknown width have 0 lanes.
  std::array<std::map<double, std::array<double, 3>>, 2> widths_;

  void add_fused(std::string_view key, double count);
};

}  // namespace coppice
