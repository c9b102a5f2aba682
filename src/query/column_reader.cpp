#include "query/column_reader.hpp"

#include <stdexcept>

namespace coppice::query {
namespace {

const Column& checked_column(const Binding& binding, std::size_t rows) {
  if (binding.column == nullptr ||
      (rows > 0 && rows != (binding.rows.empty() ? binding.column->size() : binding.rows.size()))) {
    throw std::logic_error("a binding does not have the rows that are evaluated");
  }
  return *binding.column;
}

}  // namespace

ColumnReader::ColumnReader(const Binding& binding, std::size_t rows, Texts& texts)
    : column_(checked_column(binding, rows)), source_(binding.rows), texts_(texts) {
  if (!source_.empty() && !column_.is_full()) {
    cell_of_row_.assign(column_.size(), kNone);
    for (Row index = 0; index < column_.count(); ++index) {
      cell_of_row_[column_.row_of(index)] = index;
    }
  }
}

template <class Convert>
void ColumnReader::read_as(std::span<const Row> rows, Value* values, Convert convert) const {
  const std::span<const Cell> cells = column_.cells();
  if (!source_.empty()) {
    for (const Row row : rows) {
      const Row from = source_[row];
      const Row index = from == kNone || cell_of_row_.empty() ? from : cell_of_row_[from];
      *values++ = index == kNone ? Value{} : convert(cells[index]);
    }
  } else if (column_.is_full()) {
    for (const Row row : rows) {
      *values++ = convert(cells[row]);
    }
  } else {
    std::size_t index = column_.count_before(rows.front());
    for (const Row row : rows) {
      while (index < cells.size() && column_.row_of(index) < row) {
        ++index;
      }
      const bool is_present = index < cells.size() && column_.row_of(index) == row;
      *values++ = is_present ? convert(cells[index++]) : Value{};
    }
  }
}

void ColumnReader::read(std::span<const Row> rows, Value* values) {
  const auto read_numbers = [&](Tag tag, Kind kind) {
    read_as(rows, values, [value = Value{{}, kNone, tag, kind}](Cell cell) mutable {
      value.cell = cell;
      return value;
    });
  };
  switch (column_.type()) {
    case Type::real:
      return read_numbers(Tag::real, Kind::real);
    case Type::integer:
      return read_numbers(Tag::integer, Kind::integer);
    case Type::boolean:
      return read_numbers(Tag::boolean, Kind::boolean);
    case Type::text:
      return read_as(rows, values, [&](Cell cell) {
        return entries_.recall(cell.id(), [&] {
          const Dictionary& dictionary = column_.dictionary();
          return texts_.intern(dictionary.text(cell.id()), dictionary.kind(cell.id()));
        });
      });
    default:
      return read_numbers(Tag::natural, Kind::natural);
  }
}

}  // namespace coppice::query
