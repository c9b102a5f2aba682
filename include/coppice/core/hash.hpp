#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "coppice/core/buffer.hpp"
#include "coppice/core/ids.hpp"

namespace coppice {

/// XXH3, 64 bits. Results store it, so it must not change.
std::uint64_t hash_bytes(std::string_view bytes);

/// Folds a number into a hash, for use in memory only.
inline std::uint64_t hash_with(std::uint64_t hash, std::uint64_t value) {
  const std::uint64_t product = (hash ^ value) * 0x9E3779B97F4A7C15U;
  return product ^ (product >> 29U);
}

/// Finds items that are stored elsewhere, by their hash. Holds only their ids.
class HashIndex {
 public:
  /// The id for which `matches(id)` holds, or kNone.
  template <class Matches>
  std::uint32_t find(std::uint64_t hash, const Matches& matches) const {
    if (slots_.empty()) {
      return kNone;
    }
    const std::uint32_t tag = tag_of(hash);
    for (std::size_t at = tag;; ++at) {
      const Slot slot = slots_[at & (slots_.size() - 1)];
      if (slot.id == kNone || (slot.tag == tag && matches(slot.id))) {
        return slot.id;
      }
    }
  }

  /// Adds an item that `find` does not find.
  void insert(std::uint64_t hash, std::uint32_t id);
  /// Makes room for so many items in all.
  void reserve(std::size_t count);
  /// Starts to load what `find` will look at.
  void prefetch(std::uint64_t hash) const {
    if (!slots_.empty()) {
      __builtin_prefetch(&slots_[tag_of(hash) & (slots_.size() - 1)]);
    }
  }

 private:
  struct Slot {
    std::uint32_t tag = 0;
    std::uint32_t id = kNone;
  };

  static std::uint32_t tag_of(std::uint64_t hash) { return hash >> 32U; }
  void place(Slot slot);

  Buffer<Slot> slots_;
  std::size_t count_ = 0;
};

}  // namespace coppice
