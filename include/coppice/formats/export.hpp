#pragma once

// Ensembles as other tools read them.

#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/model/ensemble.hpp"

namespace coppice {

/// What is to be written: all profiles, on one rank.
struct Export {
  Ensemble ensemble;
  /// The metadata keys that a model is to be a function of.
  std::vector<std::string> parameters;
  /// For a format that holds one tree: each node's value, NaN if it has none, and what that is.
  std::vector<double> values;
  std::string title;
  std::string unit;
};

struct Exporter {
  enum class Holds : std::uint8_t {
    rows,      ///< Any metrics, by rank, thread and step.
    profiles,  ///< Any metrics, with one value for each node and profile, and parameters.
    tree,      ///< One value for each node.
    stacks,    ///< As `tree`, and that value is exclusive and above zero.
  };

  std::string_view name;
  Holds holds;
  /// Throws UsageError if the format cannot hold what it is given.
  void (*write)(std::ostream& out, const Export& what);

  bool holds_one_tree() const { return holds == Holds::tree || holds == Holds::stacks; }
};

std::span<const Exporter> exporters();

}  // namespace coppice
