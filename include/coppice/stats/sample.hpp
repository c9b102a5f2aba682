#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "coppice/core/column.hpp"

namespace coppice {

/// The sum of `values`, with the rounding error of each addition carried along.
double accurate_sum(std::span<const double> values);

/// The values of one metric at one node, and the statistics that all others build on. Each is
/// worked out on first use. An undefined statistic is NaN.
///
/// One Sample serves for many samples in turn without allocating. Not thread-safe.
class Sample {
 public:
  Sample() = default;
  /// The values must not hold NaN.
  explicit Sample(std::span<const double> values) { assign(values); }

  void assign(std::span<const double> values);
  /// The cells must outlive their use here.
  void assign(std::span<const Cell> cells, Type type);

  std::size_t size() const { return values_.size(); }
  /// In the order given.
  std::span<const double> values() const { return values_; }
  std::span<const double> sorted();

  double min();
  double max();
  double sum();
  double mean();
  /// Divides by n - 1.
  double variance();
  /// R's type 7: linear between the values around (n - 1) * fraction.
  double quantile(double fraction);

  /// Without rounding, for integer cells that are not empty. A sum that overflows is null.
  std::optional<Cell> exact_min() const;
  std::optional<Cell> exact_max() const;
  std::optional<Cell> exact_sum() const;

 private:
  void forget();
  bool is_integer() const { return type_ != Type::real; }
  void find_extremes();
  void fill_buckets();
  double nth(std::size_t rank);

  std::span<const Cell> cells_;
  Type type_ = Type::real;
  Buffer<double> values_;
  Buffer<double> bucketed_;            // Each bucket's values are below the next one's.
  Buffer<std::uint32_t> bucket_ends_;  // Empty until the buckets are filled.
  bool is_sorted_ = false;
  Buffer<double> scratch_;
  std::optional<double> min_, max_, sum_, variance_;
};

}  // namespace coppice
