#pragma once

#include "coppice/machine/machine.hpp"
#include "coppice/parallel/team.hpp"

namespace coppice {

struct MeasureOptions {
  double seconds = 20;       ///< Spent on all kernels together.
  std::string instructions;  ///< One of `instruction_sets()`; empty for the widest.
};

/// The ceilings of one host; on several hosts, their mean.
struct MeasuredMachine {
  Machine machine;
  std::string instructions;
  std::uint64_t hosts = 0;
  std::uint64_t threads = 0;   ///< On all hosts.
  bool was_disturbed = false;  ///< Some rank's threads ran for less than 80% of the time.
};

/// The vector instructions that this processor can run, the widest first.
std::vector<std::string> instruction_sets();

/// Collective. Runs each kernel on all ranks and threads at once, and keeps its best trial.
MeasuredMachine measure_machine(const Team& team, const MeasureOptions& options);

/// As a machine file.
std::string toml_of(const MeasuredMachine& measured);

}  // namespace coppice
