#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "coppice/core/dictionary.hpp"

namespace coppice {

/// The names of GPU kernels, as Caliper and Nsight Compute spell them, each taken apart once.
///
/// The two spell C++ differently. Names are compared as they are; then without return types,
/// namespaces, casts and `const`; then also without parameters; then also without template
/// arguments, where Nsight Compute gives none.
class KernelNames {
 public:
  Code add(std::string_view name);
  std::string_view text(Code name) const { return names_.text(name); }

  /// For each of Caliper's distinct names, the index of Nsight Compute's name for the same kernel;
  /// kNone if there is none, or if it could be another's.
  std::vector<std::uint32_t> match(std::span<const Code> caliper, std::span<const Code> ncu);

 private:
  /// The names that have one key.
  struct Holders {
    std::uint32_t caliper = 0;
    std::uint32_t ncu = 0;
    std::uint32_t ncu_index = 0;
  };

  Dictionary names_;
  Dictionary keys_;
  std::vector<std::array<Code, 4>> keys_of_;  // For each name, in ever less detail.
  std::vector<Holders> holders_;              // For each key; zero between calls.
};

}  // namespace coppice
