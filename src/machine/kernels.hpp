#pragma once

// The loops that measure ceilings. They are assembly, so that no compiler or flag changes what they
// do, and so that one program holds them for every processor of its architecture.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "coppice/machine/machine.hpp"

namespace coppice {

struct ComputeKernel {
  std::string_view name;
  Precision precision;
  double flops_per_round;
  /// `ones` points to kOnesBytes of the number 1 in that precision; `rounds` is above 0.
  void (*run)(const void* ones, std::uint64_t rounds);
};
inline constexpr std::size_t kOnesBytes = 256;

struct MemoryKernel {
  double traffic;  ///< Bytes loaded and stored for each byte of the block.
  /// Goes once through a block whose start and size are multiples of kBlockUnit.
  void (*run)(void* block, std::size_t bytes);
};
inline constexpr std::size_t kBlockUnit = 4096;

struct InstructionSet {
  std::string_view name;
  std::vector<ComputeKernel> compute;
  /// Reading; writing back what was read; and reading two halves to write one. None stores to a
  /// line that it has not loaded, so all traffic is counted.
  std::vector<MemoryKernel> memory;
};

/// Those that this processor can run, the widest first. None but on x86-64 and AArch64.
std::vector<InstructionSet> usable_instruction_sets();

}  // namespace coppice
