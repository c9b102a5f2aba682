#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "coppice/model/ensemble.hpp"
#include "coppice/parallel/team.hpp"

namespace coppice {

struct Workspace;

/// What a step does. Collective: it runs on every rank, and throws on all or on none.
using Work = std::function<void(Workspace&)>;

struct NamedTable {
  std::string name;
  Table table;  ///< Distributed.
  /// The tree that its nodes belong to, if the ensemble has had another since.
  std::shared_ptr<const CallTree> former_tree;
};

/// What the steps of a job work on: this rank's part of the ensemble and of the tables so far.
///
/// A table describes the ensemble as it was when its step ran. The exception is `stats`, which is
/// made again after the ensemble changes, so that it agrees with the rows beside it.
struct Workspace {
  Team team;
  Ensemble ensemble;
  std::vector<NamedTable> tables;
  Work make_statistics;  ///< The step that wrote `stats`.
  bool statistics_are_stale = false;
  std::uint64_t regressions = 0;  ///< Those that tripped a gate; the same on every rank.

  const Communicator& ranks() const { return team.ranks; }

  /// Null if there is no such table.
  const NamedTable* find_table(std::string_view name) const;
  /// Replaces any table of that name.
  void set_table(const std::string& name, Table table);

  /// Collective. Makes `stats` again if it is stale, unless what it names is gone.
  void refresh_statistics();
  /// Collective. Readies the tables for writing: nodes of former trees become the text `path`.
  void finish();
};

}  // namespace coppice
