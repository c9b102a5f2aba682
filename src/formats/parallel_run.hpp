#pragma once

// What the readers of HPCToolkit, Score-P and TAU have in common.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "formats/profile_draft.hpp"

namespace coppice {

/// An inclusive value less the sum of the children's; zero where only rounding tells them apart.
inline double own_part(double inclusive, double children) {
  constexpr double kRounding = 1e-14;
  const double rest = inclusive - children;
  return std::abs(rest) < kRounding * std::abs(inclusive) ? 0 : rest;
}

/// Sets the key `ranks` to how many the items have in their `position`, if any has one, and
/// `coppice.missing_ranks` to how many lower ones they lack. Returns the latter.
template <class Item>
std::int64_t note_ranks(ProfileDraft& draft, const std::vector<Item>& items) {
  std::vector<std::int64_t> ranks;
  for (const Item& item : items) {
    if (item.position.on[kRank] != Position::kAbsent) {
      ranks.push_back(item.position.on[kRank]);
    }
  }
  std::sort(ranks.begin(), ranks.end());
  const std::int64_t count = std::unique(ranks.begin(), ranks.end()) - ranks.begin();
  if (count == 0) {
    return 0;
  }
  draft.set_metadata("ranks", std::to_string(count), Kind::integer);
  const std::int64_t missing = std::max(ranks[count - 1], count - 1) - (count - 1);
  if (missing > 0) {
    draft.set_metadata("coppice.missing_ranks", std::to_string(missing), Kind::integer);
  }
  return missing;
}

/// Sorts items into the order in which a draft takes their rows fastest.
template <class Item>
void sort_by_position(std::vector<Item>& items) {
  std::stable_sort(items.begin(), items.end(), [](const Item& left, const Item& right) {
    return left.position < right.position;
  });
}

}  // namespace coppice
