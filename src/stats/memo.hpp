#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

namespace coppice {

/// Remembers tables of numbers that depend only on the size of a sample, within a few megabytes.
/// Not thread-safe: declare it `thread_local`.
template <class Key>
class Memo {
 public:
  /// The table for `key`, from `make()` if it is not known. Valid until the next call.
  template <class Make>
  std::span<const double> get(const Key& key, const Make& make) {
    auto found = tables_.find(key);
    if (found == tables_.end()) {
      if (held_ > kBudget) {
        tables_.clear();
        held_ = 0;
      }
      found = tables_.emplace(key, make()).first;
      held_ += found->second.size() + kOverhead;
    }
    return found->second;
  }

 private:
  // Both are counted in doubles.
  static constexpr std::size_t kBudget = std::size_t{1} << 19U;
  static constexpr std::size_t kOverhead = 16;

  std::map<Key, std::vector<double>> tables_;
  std::size_t held_ = 0;
};

}  // namespace coppice
