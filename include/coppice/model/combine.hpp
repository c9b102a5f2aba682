#pragma once

#include <span>

#include "coppice/model/metric.hpp"

namespace coppice {

/// Runs of adjacent rows: run i is rows [starts[i], starts[i + 1]).
using Runs = Buffer<Row>;

/// One row for each run. Missing values are skipped, and a lone value stays as it is.
///
/// A mean with `weights` is missing where a weight is. Means, and sums that overflow, turn the
/// whole column into doubles.
Column combine_runs(const Column& values, std::span<const Row> starts, Combine rule,
                    const Column* weights = nullptr);

/// Adds values that are each a mean over some of the same ranks, `ranks` saying over how many.
/// The result is a mean over the most of them. Where no number is given, all ranks took part.
Column add_means(const Column& values, std::span<const Row> starts, const Column* ranks);

/// A numeric column as doubles.
Column to_reals(const Column& column);

}  // namespace coppice
