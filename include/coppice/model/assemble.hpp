#pragma once

// Makes one ensemble of the parts that threads and earlier results gave. Ranks first agree on an
// outline; each then moves its own values, once, to where the outline puts them.

#include <array>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "coppice/model/ensemble.hpp"
#include "coppice/model/reconcile.hpp"

namespace coppice {

/// The nodes, metrics and metadata keys that some profiles have.
struct Outline {
  std::array<CallTree, 3> trees;
  std::array<Variants, 3> variants;
  std::set<std::string> keys;

  void add(const Ensemble& part);
  void add(const Outline& other);

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& trees& variants& keys;
  }
};

/// Joins `parts`, all of which `outline` covers. `order` lists their profiles, counted through
/// the parts, in the order wanted. The result does not depend on how they were split into parts.
Ensemble assemble(std::vector<Ensemble> parts, std::span<const Row> order, const Outline& outline,
                  const ForEach& for_each = in_turn);

}  // namespace coppice
