#pragma once

#include <functional>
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
};

/// What the steps of a job work on: this rank's part of the ensemble and of the tables so far.
struct Workspace {
  Team team;
  Ensemble ensemble;
  std::vector<NamedTable> tables;

  const Communicator& ranks() const { return team.ranks; }

  /// Null if there is no such table.
  const Table* find_table(std::string_view name) const;
  /// Replaces any table of that name.
  void set_table(const std::string& name, Table table);
};

}  // namespace coppice
