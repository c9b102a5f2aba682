#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "coppice/core/column.hpp"

namespace coppice {

/// Describes a column. All but the name may be empty.
struct Field {
  std::string name;
  std::string unit;
  std::string native;     ///< The name that profiles give the metric.
  std::string alias;      ///< The metric's readable name.
  std::string scope;      ///< "inclusive", "exclusive" or "neither".
  std::string combine;    ///< How repeated records combine; for a statistic, how ranks did.
  std::string weight;     ///< The native name of the metric that weighs its means.
  std::string additive;   ///< "yes" if the metric adds up across nodes, else "no".
  std::string statistic;  ///< The statistic of the metric that the column holds.

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& name& unit& native& alias& scope& combine& weight& additive& statistic;
  }
};

struct TableColumn {
  Field field;
  Column values;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& field& values;
  }
};

/// Named columns of equal length.
///
/// A distributed table is one Table on each rank, all with the same fields and types in the same
/// order; its rows are theirs, in rank order.
struct Table {
  std::size_t rows = 0;
  std::vector<TableColumn> columns;

  /// Appends a column, padded with missing rows; the first one may set `rows`.
  void add(Field field, Column values);
  /// Null if there is no such column.
  const Column* find(std::string_view name) const;
  /// For columns that are known to exist.
  const Column& at(std::string_view name) const;
  std::vector<std::string> names() const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& rows& columns;
  }
};

}  // namespace coppice
