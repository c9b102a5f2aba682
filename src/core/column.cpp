#include "coppice/core/column.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "coppice/core/enum_names.hpp"
#include "coppice/core/spelling.hpp"
#include "coppice/core/text.hpp"

namespace coppice {
namespace {

constexpr std::array<std::string_view, 7> kTypeNames{"double", "int",  "uint",   "bool",
                                                     "text",   "node", "profile"};

}  // namespace

std::string_view name_of(Type type) { return kTypeNames.at(static_cast<std::size_t>(type)); }

std::optional<Type> type_named(std::string_view name) { return enum_named<Type>(kTypeNames, name); }

Column::Column(Type type, std::size_t size)
    : type_(type),
      size_(size),
      dictionary_(type == Type::text ? std::make_shared<Dictionary>() : nullptr) {}

Column::Column(Type type, Buffer<Cell> cells) : Column(type, cells.size()) {
  cells_ = std::move(cells);
}

Column::Column(Type type, std::size_t size, Buffer<Cell> cells, Buffer<Row> rows)
    : Column(type, size) {
  cells_ = std::move(cells);
  if (!rows.empty() && rows.back() >= rows.size()) {
    rows_ = std::move(rows);
  }
}

Column Column::of_reals(std::span<const double> values) {
  Column column(Type::real, values.size());
  column.reserve(values.size());
  for (std::size_t row = 0; row < values.size(); ++row) {
    column.put_real(row, values[row]);
  }
  return column;
}

Column Column::of_ids(Type type, std::span<const std::uint32_t> ids, std::uint32_t offset) {
  const auto cell_of = [offset](std::uint32_t id) { return Cell{std::uint64_t{id} + offset}; };
  if (std::ranges::count(ids, kNone) == 0) {
    Buffer<Cell> cells(ids.size());
    std::ranges::transform(ids, cells.begin(), cell_of);
    return {type, std::move(cells)};
  }
  Column column(type, ids.size());
  column.reserve(ids.size());
  for (std::size_t row = 0; row < ids.size(); ++row) {
    if (ids[row] != kNone) {
      column.put(row, cell_of(ids[row]));
    }
  }
  return column;
}

std::size_t Column::count_before(std::size_t row) const {
  if (rows_.empty()) {
    return std::min(row, count());
  }
  return std::lower_bound(rows_.begin(), rows_.end(), row) - rows_.begin();
}

std::span<const Cell> Column::cells_in(std::size_t first, std::size_t last) const {
  const std::size_t start = count_before(first);
  return cells().subspan(start, count_before(last) - start);
}

std::optional<Cell> Column::at(std::size_t row) const {
  const std::size_t index = count_before(row);
  if (index < count() && row_of(index) == row) {
    return cells_[index];
  }
  return std::nullopt;
}

Buffer<double> Column::reals() const {
  std::vector<double> entries;
  if (type_ == Type::text) {
    for (Code code = 0; code < dictionary_->size(); ++code) {
      entries.push_back(parse_real(dictionary_->text(code)).value_or(NAN));
    }
  }
  Buffer<double> values(size_, NAN);
  for (std::size_t index = 0; index < count(); ++index) {
    const Cell cell = cells_[index];
    values[row_of(index)] = type_ == Type::text ? entries[cell.id()] : cell.as_real(type_);
  }
  return values;
}

void Column::put_real(std::size_t row, double value) {
  if (std::isnan(value)) {
    size_ = std::max(size_, row + 1);
  } else {
    put(row, Cell::of_real(value));
  }
}

void Column::put_text(std::size_t row, std::string_view text, Kind kind) {
  put(row, {intern(text, kind)});
}

void Column::push(std::span<const Cell> cells) {
  cells_.resize(size_ + cells.size());
  std::copy(cells.begin(), cells.end(), cells_.data() + size_);
  size_ = cells_.size();
}

void Column::resize(std::size_t size) {
  if (size < size_) {
    cells_.resize(count_before(size));
    if (!rows_.empty()) {
      const bool has_gap = !cells_.empty() && rows_[count() - 1] >= count();
      rows_.resize(has_gap ? count() : 0);
    }
  }
  size_ = size;
}

Code Column::intern(std::string_view text, Kind kind) {
  if (dictionary_.use_count() > 1) {
    dictionary_ = std::make_shared<Dictionary>(*dictionary_);
  }
  return dictionary_->intern(text, kind);
}

std::string Column::text_of(Cell cell) const {
  if (type_ == Type::text) {
    return std::string(dictionary_->text(cell.id()));
  }
  if (type_ == Type::boolean) {
    return cell.bits != 0 ? "true" : "false";
  }
  Digits digits;
  return std::string(spelled(cell, type_, digits));
}

void Column::list_rows() {
  rows_.reserve(cells_.capacity());
  rows_.resize(cells_.size());
  std::iota(rows_.begin(), rows_.end(), Row{0});
}

}  // namespace coppice
