#include "coppice/core/table.hpp"

#include <algorithm>
#include <stdexcept>

namespace coppice {

void Table::add(Field field, Column values) {
  if (columns.empty()) {
    rows = std::max(rows, values.size());
  }
  if (values.size() > rows) {
    throw std::logic_error("column '" + field.name + "' is longer than its table");
  }
  values.resize(rows);
  columns.push_back({std::move(field), std::move(values)});
}

const Column* Table::find(std::string_view name) const {
  for (const TableColumn& column : columns) {
    if (column.field.name == name) {
      return &column.values;
    }
  }
  return nullptr;
}

const Column& Table::at(std::string_view name) const {
  const Column* column = find(name);
  if (column == nullptr) {
    throw std::logic_error("a table lacks its column '" + std::string(name) + "'");
  }
  return *column;
}

std::vector<std::string> Table::names() const {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const TableColumn& column : columns) {
    names.push_back(column.field.name);
  }
  return names;
}

}  // namespace coppice
