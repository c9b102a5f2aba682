#include "coppice/steps/workspace.hpp"

namespace coppice {

const Table* Workspace::find_table(std::string_view name) const {
  for (const NamedTable& named : tables) {
    if (named.name == name) {
      return &named.table;
    }
  }
  return nullptr;
}

void Workspace::set_table(const std::string& name, Table table) {
  std::erase_if(tables, [&](const NamedTable& named) { return named.name == name; });
  tables.push_back({name, std::move(table)});
}

}  // namespace coppice
