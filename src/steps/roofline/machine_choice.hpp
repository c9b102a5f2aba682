#pragma once

#include <optional>

#include "coppice/machine/machine.hpp"
#include "coppice/steps/names.hpp"

namespace coppice {

/// What each of this rank's profiles ran on.
struct MachineUse {
  Buffer<std::uint32_t> machine;
  Buffer<double> scale;  ///< How many such machines.
  Mask is_guess;         ///< It had several ranks, and nothing says on how many machines.
};

/// The options `machine`, `key`, `folder`, `specified` and `scale` of the op `roofline`.
class MachineChoice {
 public:
  /// Reads the files. Throws UsageError.
  explicit MachineChoice(Options options);

  std::span<const Machine> machines() const { return machines_; }
  /// Collective. Throws UsageError, naming the profile, if one has no machine or no scale.
  MachineUse use(const Workspace& workspace) const;

  /// A row for each ceiling of each machine.
  Table ceilings() const;

 private:
  Machine read(const Setting& file) const;
  Buffer<std::uint32_t> machines_by_key(const Workspace& workspace) const;

  Options options_;
  std::vector<Machine> machines_;
  std::optional<Expression> scale_;
};

}  // namespace coppice
