#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "coppice/core/phase_clock.hpp"
#include "coppice/job/plan.hpp"
#include "coppice/store/result_file.hpp"

namespace coppice {

struct Outcome {
  std::uint64_t profiles = 0;  ///< In the result.
  std::uint64_t nodes = 0;
  std::uint64_t rejected = 0;  ///< By this run.
  std::uint64_t skipped = 0;
  std::uint64_t regressions = 0;  ///< Those that tripped a gate.
  PhaseClock clock;
  std::optional<ResultFile> result;  ///< On rank 0, if the plan has no output path.

  /// One line: the counts, and the seconds of each phase.
  std::string summary() const;
};

/// Collective. Reads the inputs and runs the steps, for a caller who goes on in memory, with
/// `Step::run` or code of their own. Writes nothing.
Workspace load(const Plan& plan, const Team& team);

/// Collective. Reads the inputs, runs the steps and writes the result. If it throws, it does on
/// every rank, and the output path holds what it held before.
Outcome run(const Plan& plan, const Team& team);

}  // namespace coppice
