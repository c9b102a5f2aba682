#include "coppice/core/arrange.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

namespace coppice {
namespace {

/// Below one value in this many rows, sorting the values beats a pass over the rows.
constexpr std::size_t kSparse = 16;

/// Calls `take(row, cell)` for each value that is kept, with text in the codes of `result`.
template <class Take>
void for_each_placed(std::span<const Piece> pieces, Column& result, const Take& take) {
  const auto visit = [&](const Piece& piece, auto&& convert) {
    const std::span<const Cell> cells = piece.column->cells();
    for (std::size_t index = 0; index < cells.size(); ++index) {
      const Row row = piece.destination[piece.column->row_of(index)];
      if (row != kNone) {
        take(row, convert(cells[index]));
      }
    }
  };
  // The largest dictionary is taken over as it is, and the other pieces are recoded into it.
  const Piece* base = nullptr;
  if (result.type() == Type::text && !pieces.empty()) {
    base =
        &*std::max_element(pieces.begin(), pieces.end(), [](const Piece& left, const Piece& right) {
          return left.column->dictionary().size() < right.column->dictionary().size();
        });
    result.share_dictionary(*base->column);
  }
  for (const Piece& piece : pieces) {
    if (base != nullptr && &piece != base) {
      visit(piece, Recoder(piece.column->dictionary(), result));
    } else {
      visit(piece, [](Cell cell) { return cell; });
    }
  }
}

Column with_dictionary_of(const Column& source, Column column) {
  column.share_dictionary(source);
  return column;
}

Column place_sparse(Type type, std::span<const Piece> pieces, std::size_t size) {
  Column result(type, size);
  std::vector<std::pair<Row, Cell>> values;
  for_each_placed(pieces, result, [&](Row row, Cell cell) { values.emplace_back(row, cell); });
  const auto by_row = [](const auto& left, const auto& right) { return left.first < right.first; };
  if (!std::is_sorted(values.begin(), values.end(), by_row)) {
    std::sort(values.begin(), values.end(), by_row);
  }
  result.reserve(values.size());
  for (const auto& [row, cell] : values) {
    result.put(row, cell);
  }
  return result;
}

Column place_dense(Type type, std::span<const Piece> pieces, std::size_t size) {
  Column coded(type);
  Buffer<Cell> cells(size);
  std::size_t count = 0;
  for_each_placed(pieces, coded, [&count, out = cells.data()](Row row, Cell cell) {
    out[row] = cell;
    ++count;
  });
  if (count == size) {
    return with_dictionary_of(coded, Column(type, std::move(cells)));
  }

  Mask present(size);
  for (const Piece& piece : pieces) {
    for (std::size_t index = 0; index < piece.column->count(); ++index) {
      const Row row = piece.destination[piece.column->row_of(index)];
      if (row != kNone) {
        present[row] = 1;
      }
    }
  }
  Buffer<Row> rows(count + 1);
  for (std::size_t row = 0, kept = 0; kept < count; ++row) {
    cells[kept] = cells[row];
    rows[kept] = static_cast<Row>(row);
    kept += present[row];
  }
  rows.resize(count);
  cells.resize(count);
  if (count < size / 2) {
    cells.shrink_to_fit();
  }
  return with_dictionary_of(coded, Column(type, size, std::move(cells), std::move(rows)));
}

template <class Transform>
Table transformed(const Table& table, std::size_t rows, const Transform& transform) {
  Table result{.rows = rows};
  for (const TableColumn& column : table.columns) {
    result.add(column.field, transform(column.values));
  }
  return result;
}

}  // namespace

Mask rows_with_values(const Column& column) {
  Mask present(column.size(), column.is_full() ? 1 : 0);
  for (std::size_t index = 0; !column.is_full() && index < column.count(); ++index) {
    present[column.row_of(index)] = 1;
  }
  return present;
}

Placement Placement::keeping(std::span<const std::uint8_t> keep) {
  Placement placement{.destination = Buffer<Row>(keep.size())};
  for (std::size_t row = 0; row < keep.size(); ++row) {
    placement.destination[row] = keep[row] != 0 ? static_cast<Row>(placement.size++) : kNone;
  }
  return placement;
}

Placement Placement::from_order(std::span<const Row> order, std::size_t rows) {
  Placement placement{.destination = Buffer<Row>(rows, kNone), .size = order.size()};
  for (Row row = 0; row < order.size(); ++row) {
    placement.destination[order[row]] = row;
  }
  return placement;
}

Column place(Type type, std::span<const Piece> pieces, std::size_t size) {
  std::size_t values = 0;
  for (const Piece& piece : pieces) {
    values += piece.column->count();
  }
  return values * kSparse < size ? place_sparse(type, pieces, size)
                                 : place_dense(type, pieces, size);
}

Column place(const Column& column, const Placement& placement) {
  const Piece piece{&column, placement.destination};
  return place(column.type(), {&piece, 1}, placement.size);
}

Table place(const Table& table, const Placement& placement) {
  return transformed(table, placement.size,
                     [&](const Column& column) { return place(column, placement); });
}

Buffer<std::uint32_t> place(std::span<const std::uint32_t> ids, const Placement& placement) {
  Buffer<std::uint32_t> result(placement.size);
  for (std::size_t row = 0; row < ids.size(); ++row) {
    if (placement.destination[row] != kNone) {
      result[placement.destination[row]] = ids[row];
    }
  }
  return result;
}

Column gather(const Column& column, std::span<const Row> source) {
  Buffer<Row> index_of;
  if (!column.is_full()) {
    index_of.assign(column.size(), kNone);
    for (Row index = 0; index < column.count(); ++index) {
      index_of[column.row_of(index)] = index;
    }
  }
  Column result = with_dictionary_of(column, Column(column.type(), source.size()));
  result.reserve(column.count() * 2 < column.size() ? 0 : source.size());
  for (std::size_t row = 0; row < source.size(); ++row) {
    const Row from = source[row];
    const Row index = from == kNone || index_of.empty() ? from : index_of[from];
    if (index != kNone) {
      result.put(row, column.cells()[index]);
    }
  }
  return result;
}

Table gather(const Table& table, std::span<const Row> source) {
  return transformed(table, source.size(),
                     [&](const Column& column) { return gather(column, source); });
}

Column slice(const Column& column, std::size_t first, std::size_t last) {
  Column result(column.type());
  result.reserve(column.cells_in(first, last).size());
  append(result, column, first, last);
  return result;
}

void append(Column& column, const Column& tail, std::size_t first, std::size_t last) {
  const std::size_t start = column.size();
  const std::span<const Cell> cells = tail.cells_in(first, last);
  const bool is_text = tail.type() == Type::text;
  if (!is_text && column.is_full() && cells.size() == last - first) {
    column.push(cells);
    return;
  }
  std::optional<Recoder> recode;
  if (is_text && !cells.empty()) {
    recode.emplace(tail.dictionary(), column);
  }
  std::size_t index = tail.count_before(first);
  for (const Cell cell : cells) {
    column.put(start + tail.row_of(index++) - first, recode ? (*recode)(cell) : cell);
  }
  column.resize(start + last - first);
}

void append(Column& column, const Column& tail) { append(column, tail, 0, tail.size()); }

void append(Table& table, const Table& tail) {
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    append(table.columns[index].values, tail.columns.at(index).values);
  }
  table.rows += tail.rows;
}

Buffer<Row> identity_order(std::size_t rows) {
  Buffer<Row> order(rows);
  std::iota(order.begin(), order.end(), Row{0});
  return order;
}

void sort_rows(Buffer<Row>& order, std::span<const std::uint32_t> keys) {
  const auto by_key = [&](Row left, Row right) { return keys[left] < keys[right]; };
  if (std::is_sorted(order.begin(), order.end(), by_key)) {
    return;
  }
  const std::size_t range = std::size_t{*std::max_element(keys.begin(), keys.end())} + 1;
  if (range > order.size() * kSparse) {
    std::stable_sort(order.begin(), order.end(), by_key);
    return;
  }
  Buffer<Row> next(range + 1, 0);
  for (const Row row : order) {
    ++next[std::size_t{keys[row]} + 1];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  Buffer<Row> sorted(order.size());
  for (const Row row : order) {
    sorted[next[keys[row]]++] = row;
  }
  order = std::move(sorted);
}

}  // namespace coppice
