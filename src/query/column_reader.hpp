#pragma once

#include <span>
#include <vector>

#include "coppice/query/binding.hpp"
#include "query/value.hpp"

namespace coppice::query {

/// How many rows are worked on at a time: few enough that their values stay in the cache.
inline constexpr std::size_t kBatch = 512;

/// Calls `work` with the numbers of each batch of `count` rows, in order.
template <class Work>
void for_each_batch(std::size_t count, const Work& work) {
  std::vector<Row> rows;
  for (std::size_t first = 0; first < count; first += kBatch) {
    rows.resize(std::min(kBatch, count - first));
    for (std::size_t at = 0; at < rows.size(); ++at) {
      rows[at] = static_cast<Row>(first + at);
    }
    work(std::span<const Row>(rows));
  }
}

/// Turns the rows of a binding into values. Only dictionary entries that it meets enter `texts`.
class ColumnReader {
 public:
  ColumnReader(const Binding& binding, std::size_t rows, Texts& texts);

  Type type() const { return column_.type(); }
  /// `rows` ascend, and there is at least one.
  void read(std::span<const Row> rows, Value* values);

 private:
  template <class Convert>
  void read_as(std::span<const Row> rows, Value* values, Convert convert) const;

  const Column& column_;
  std::span<const Row> source_;
  Texts& texts_;
  Buffer<Row> cell_of_row_;  // Only for a sparse column that is read through `source_`.
  TextMemo entries_;
};

}  // namespace coppice::query
