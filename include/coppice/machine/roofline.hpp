#pragma once

// The roofline model of Williams, Waterman and Patterson, in terms of time: work takes at least as
// long as the arithmetic, and as the traffic at each level of memory.

#include <span>

#include "coppice/core/ids.hpp"
#include "coppice/machine/machine.hpp"

namespace coppice {

/// Where bytes were counted, on any machine: all loads and stores, and traffic to main memory.
inline constexpr std::string_view kCoreLevel = "core";
inline constexpr std::string_view kMainLevel = "memory";

/// The machine's level with this name in either case, or that one of the two above means; kNone if
/// it has none.
std::uint32_t find_level(const Machine& machine, std::string_view name);

struct Kernel {
  std::array<double, 2> flops;    ///< By Precision.
  std::span<const double> bytes;  ///< At each level that was counted; NaN is missing.
  double seconds;                 ///< NaN is missing.
  double machines;                ///< How many shared the work.
};

struct Rating {
  double least_seconds = 0;  ///< On the roof.
  bool is_memory_bound = false;
  std::uint32_t level = kNone;  ///< The counted level that takes longest; kNone if none has bytes.
  std::uint32_t roof = kNone;   ///< Among `Roofline::names()`, like `next`.
  std::uint32_t next = kNone;   ///< The lowest ceiling above the kernel, up to the roof.
  double next_seconds = 0;      ///< On that ceiling.
};

/// Rates kernels on one machine, which must outlive it. Thread-safe.
class Roofline {
 public:
  /// `levels` says where bytes were counted. Those that the machine lacks are ignored.
  Roofline(const Machine& machine, std::span<const std::string> levels);

  /// Work of a precision for which the machine has no ceiling is held against the other.
  Rating rate(const Kernel& kernel) const;

  std::span<const std::string> names() const { return names_; }
  /// The machine's level for a counted one; null if it has none.
  const MemoryLevel* level(std::size_t counted) const { return levels_[counted]; }

 private:
  struct Line {
    double per_second;
    std::uint32_t name;
  };

  std::array<std::vector<Line>, 2> compute_;
  std::vector<std::vector<Line>> memory_;  // For each counted level; its roof comes first.
  std::vector<const MemoryLevel*> levels_;
  std::vector<std::string> names_;
};

}  // namespace coppice
