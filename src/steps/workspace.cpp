#include "coppice/steps/workspace.hpp"

#include <utility>

#include "coppice/core/error.hpp"
#include "coppice/core/log.hpp"
#include "coppice/model/lineage.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/steps/rows.hpp"

namespace coppice {
namespace {

Column as_paths(const Column& nodes, const CallTree& tree) {
  Mask is_used(tree.size());
  for (const Cell node : nodes.cells()) {
    is_used[node.id()] = 1;
  }
  return gather(paths_of(tree, is_used), ids_of(nodes));
}

}  // namespace

const NamedTable* Workspace::find_table(std::string_view name) const {
  for (const NamedTable& named : tables) {
    if (named.name == name) {
      return &named;
    }
  }
  return nullptr;
}

void Workspace::set_table(const std::string& name, Table table) {
  std::erase_if(tables, [&](const NamedTable& named) { return named.name == name; });
  tables.push_back({name, std::move(table)});
}

void Workspace::refresh_statistics() {
  if (!std::exchange(statistics_are_stale, false) || !make_statistics) {
    return;
  }
  try {
    make_statistics(*this);
  } catch (const UsageError& error) {
    make_statistics = nullptr;
    if (ranks().is_root()) {
      log_warning(std::string("the table 'stats' stays as its step left it, for later steps took "
                              "away what it names: ") +
                  error.what());
    }
  }
}

void Workspace::finish() {
  statistics_are_stale |= drop_empty_columns(*this);
  refresh_statistics();
  for (NamedTable& named : tables) {
    for (TableColumn& column : named.table.columns) {
      if (named.former_tree && column.values.type() == Type::node) {
        ranks().together([&] { column.values = as_paths(column.values, *named.former_tree); });
        column.field.name = column.field.name == "node" ? "path" : column.field.name;
      }
    }
  }
}

}  // namespace coppice
