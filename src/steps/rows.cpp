#include "coppice/steps/rows.hpp"

#include <stdexcept>

namespace coppice {

Rows::Rows(const std::vector<Heading>& headings) {
  for (const Heading& heading : headings) {
    table_.add({.name = heading.name}, Column(heading.type));
  }
}

void Rows::add(std::span<const Datum> row) {
  if (row.size() != table_.columns.size()) {
    throw std::logic_error("a row does not fit the headings of its table");
  }
  for (std::size_t index = 0; index < row.size(); ++index) {
    const Datum& datum = row[index];
    Column& column = table_.columns[index].values;
    if (datum.real) {
      column.push_real(*datum.real);
    } else if (datum.cell) {
      column.push(*datum.cell);
    } else if (!datum.text.empty()) {
      column.push_text(datum.text);
    } else {
      column.resize(table_.rows + 1);
    }
  }
  ++table_.rows;
}

Table side_by_side(Table keys, Table values) {
  for (TableColumn& key : keys.columns) {
    while (values.find(key.field.name) != nullptr) {
      key.field.name += " (metadata)";
    }
  }
  for (TableColumn& column : values.columns) {
    keys.add(std::move(column.field), std::move(column.values));
  }
  return keys;
}

Buffer<std::uint32_t> ids_of(const Column& column) {
  Buffer<std::uint32_t> ids(column.size(), kNone);
  for (std::size_t index = 0; index < column.count(); ++index) {
    ids[column.row_of(index)] = column.cells()[index].id();
  }
  return ids;
}

}  // namespace coppice
