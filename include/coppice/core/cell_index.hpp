#pragma once

#include <algorithm>
#include <span>

#include "coppice/core/column.hpp"
#include "coppice/core/hash.hpp"

namespace coppice {

/// Finds the first of some cells that equals a given one. The cells must be hashes, and outlive it.
class CellIndex {
 public:
  explicit CellIndex(std::span<const Cell> cells) : cells_(cells), first_(cells.size()) {
    constexpr std::size_t kAhead = 16;
    index_.reserve(cells.size());
    for (std::uint32_t at = 0; at < cells.size(); ++at) {
      index_.prefetch(cells[std::min(at + kAhead, cells.size() - 1)].bits);
      first_[at] = std::min(find(cells[at]), at);
      if (first_[at] == at) {
        index_.insert(cells[at].bits, at);
      }
      has_repeats_ |= first_[at] != at;
    }
  }

  /// kNone if there is none.
  std::uint32_t find(Cell cell) const {
    return index_.find(cell.bits, [&](std::uint32_t at) { return cells_[at] == cell; });
  }
  bool contains(Cell cell) const { return find(cell) != kNone; }
  /// The first cell that equals the one at `at`.
  std::uint32_t first_like(std::uint32_t at) const { return first_[at]; }
  bool has_repeats() const { return has_repeats_; }

 private:
  std::span<const Cell> cells_;
  Buffer<std::uint32_t> first_;
  HashIndex index_;
  bool has_repeats_ = false;
};

}  // namespace coppice
