#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "coppice/core/buffer.hpp"
#include "coppice/core/dictionary.hpp"
#include "coppice/core/ids.hpp"

namespace coppice {

enum class Type : std::uint8_t {
  real,     ///< A double, never NaN: NaN is missing.
  integer,  ///< Signed, 64 bits.
  natural,  ///< Unsigned, 64 bits.
  boolean,  ///< 0 or 1.
  text,     ///< A code into the column's dictionary, whose entries each have a Kind.
  node,     ///< A NodeId; shown as its path.
  profile,  ///< A ProfileId counted over all ranks; shown as its file.
};

/// "double", "int", "uint", "bool", "text", "node" or "profile".
std::string_view name_of(Type type);
std::optional<Type> type_named(std::string_view name);

/// One value. Its column's type says how to read it.
struct Cell {
  std::uint64_t bits;

  static Cell of_real(double value) { return {std::bit_cast<std::uint64_t>(value)}; }
  static Cell of_integer(std::int64_t value) { return {static_cast<std::uint64_t>(value)}; }

  double real() const { return std::bit_cast<double>(bits); }
  std::int64_t integer() const { return static_cast<std::int64_t>(bits); }
  std::uint32_t id() const { return static_cast<std::uint32_t>(bits); }

  /// The value of any type but text, rounded to a double.
  double as_real(Type type) const {
    if (type == Type::real) {
      return real();
    }
    return type == Type::integer ? static_cast<double>(integer()) : static_cast<double>(bits);
  }

  bool operator==(const Cell&) const = default;
};

/// Rows of one type, each with a value or missing. Only the values take memory: `cells()` holds
/// them in row order, and `row_of(i)` is the row of the i-th.
class Column {
 public:
  Column() : Column(Type::real) {}
  /// A column whose rows are all missing.
  explicit Column(Type type, std::size_t size = 0);
  /// A column with a value in every row.
  Column(Type type, Buffer<Cell> cells);
  /// A column with values in `rows`, which ascend.
  Column(Type type, std::size_t size, Buffer<Cell> cells, Buffer<Row> rows);

  /// NaN becomes missing.
  static Column of_reals(std::span<const double> values);
  /// Each id plus `offset`; kNone becomes missing.
  static Column of_ids(Type type, std::span<const std::uint32_t> ids, std::uint32_t offset = 0);

  Type type() const { return type_; }
  std::size_t size() const { return size_; }
  /// How many rows have a value.
  std::size_t count() const { return cells_.size(); }
  bool is_full() const { return count() == size_; }

  std::span<const Cell> cells() const { return cells_; }
  Row row_of(std::size_t index) const {
    return rows_.empty() ? static_cast<Row>(index) : rows_[index];
  }
  /// How many values lie in rows before `row`.
  std::size_t count_before(std::size_t row) const;
  /// The values in rows [first, last).
  std::span<const Cell> cells_in(std::size_t first, std::size_t last) const;
  /// Costs a binary search unless the column is full.
  std::optional<Cell> at(std::size_t row) const;
  /// Every row as a double; NaN where it is missing, or is text that is not a number.
  Buffer<double> reals() const;

  /// Sets a row after the last one that has a value, growing the column if need be.
  void put(std::size_t row, Cell cell) {
    if (row != cells_.size()) {
      note_row(row);
    }
    cells_.push_back(cell);
    // Readers fill more columns at once than the processor can follow by itself.
    __builtin_prefetch(&cells_.back() + std::min(kPrefetched, cells_.capacity() - count()), 1);
    size_ = row < size_ ? size_ : row + 1;
  }
  /// As `put`; NaN leaves the row missing.
  void put_real(std::size_t row, double value);
  void put_text(std::size_t row, std::string_view text, Kind kind = Kind::string);

  /// Adds a row at the end.
  void push(Cell cell) { put(size_, cell); }
  void push_real(double value) { put_real(size_, value); }
  void push_text(std::string_view text, Kind kind = Kind::string) { put_text(size_, text, kind); }
  /// Adds rows at the end of a full column.
  void push(std::span<const Cell> cells);

  /// Cuts rows off, or adds missing ones.
  void resize(std::size_t size);
  void reserve(std::size_t values) { cells_.reserve(values); }

  /// Text columns only. Copies of a column share one dictionary until one of them adds to it.
  /// It may hold entries that no row uses, and each rank has its own.
  const Dictionary& dictionary() const { return *dictionary_; }
  Code intern(std::string_view text, Kind kind = Kind::string);
  /// Gives this column the dictionary of `other`, if that has one.
  void share_dictionary(const Column& other) { dictionary_ = other.dictionary_; }

  /// A value as text. Numbers take the shortest form that reads back exactly.
  std::string text_of(Cell cell) const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& type_& size_& cells_& rows_;
    if (type_ == Type::text) {
      if (Archive::is_loading::value) {
        dictionary_ = std::make_shared<Dictionary>();
      }
      archive&* dictionary_;
    }
  }

 private:
  static constexpr std::size_t kPrefetched = 16;

  void note_row(std::size_t row) {
    if (rows_.size() != cells_.size()) {
      list_rows();
    }
    rows_.push_back(static_cast<Row>(row));
  }
  void list_rows();

  Type type_;
  std::size_t size_;
  Buffer<Cell> cells_;
  Buffer<Row> rows_;  // Empty exactly when the values fill the first rows without a gap.
  std::shared_ptr<Dictionary> dictionary_;
};

}  // namespace coppice
