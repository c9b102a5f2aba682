#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/core/table.hpp"

namespace coppice {

struct Heading {
  std::string name;
  Type type = Type::real;
  bool has_metric_unit = false;
};

/// A column of doubles in the unit of the metric.
inline Heading measured(std::string name) { return {std::move(name), Type::real, true}; }
inline Heading whole(std::string name) { return {std::move(name), Type::integer}; }

/// The value of one cell. NaN, `std::nullopt` and empty text are missing.
struct Datum {
  Datum(std::nullopt_t /*missing*/) {}
  Datum(double value) : real(value) {}
  template <std::integral Whole>
  Datum(Whole value) : cell(Cell{static_cast<std::uint64_t>(value)}) {}
  Datum(std::string_view words) : text(words) {}
  Datum(const std::string& words) : text(words) {}
  Datum(const char* words) : text(words) {}

  std::optional<double> real;
  std::optional<Cell> cell;
  std::string_view text;
};

/// Missing unless the condition holds.
inline Datum only_if(bool condition, Datum datum) { return condition ? datum : std::nullopt; }

/// Builds a table row by row.
class Rows {
 public:
  explicit Rows(const std::vector<Heading>& headings);

  /// One datum for each heading, of its type.
  void add(std::span<const Datum> row);
  void add(std::initializer_list<Datum> row) { add(std::span(row.begin(), row.size())); }

  const Table& table() const { return table_; }
  Table take() { return std::move(table_); }

 private:
  Table table_;
};

/// The columns of `keys` and then those of `values`. A key whose name is taken gains " (metadata)".
Table side_by_side(Table keys, Table values);

/// A column of small whole numbers as ids; missing is kNone.
Buffer<std::uint32_t> ids_of(const Column& column);

}  // namespace coppice
