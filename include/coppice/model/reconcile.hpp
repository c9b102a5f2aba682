#pragma once

// Decides which metrics of different profiles are one column.

#include <map>
#include <utility>
#include <vector>

#include "coppice/model/metric.hpp"

namespace coppice {

/// A metric as some profiles have it.
using Variant = std::pair<Metric, Type>;

/// What the values of a variant rule out.
struct VariantTraits {
  bool needs_own_sign = false;  ///< Has an integer that the other integer type cannot hold.
  bool stands_apart = false;    ///< Shares a row with a variant that it would otherwise join.

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& needs_own_sign& stands_apart;
  }
};

using Variants = std::map<Variant, VariantTraits>;

/// Adds the variants of the columns that have values.
void add_variants(Variants& variants, std::span<const MetricColumn> columns);
void add_variants(Variants& variants, const Variants& more);

struct Reconciled {
  std::vector<MetricColumn> columns;  ///< Without rows, sorted by label.
  std::map<Variant, std::size_t> column_of;
};

Reconciled reconcile(const Variants& variants);

/// Converts the values of `column` to the type and unit of `target`, in which they will end.
void conform(MetricColumn& column, const MetricColumn& target);

}  // namespace coppice
