#include "coppice/core/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace coppice {

std::uint64_t hash_bytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

void HashIndex::insert(std::uint64_t hash, std::uint32_t id) {
  if (++count_ * 2 > slots_.size()) {
    const std::size_t grown = std::max<std::size_t>(16, slots_.size() * 2);
    for (const Slot slot : std::exchange(slots_, std::vector<Slot>(grown))) {
      if (slot.id != kNone) {
        place(slot);
      }
    }
  }
  place({tag_of(hash), id});
}

void HashIndex::place(Slot slot) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t at = slot.tag & mask;
  while (slots_[at].id != kNone) {
    at = (at + 1) & mask;
  }
  slots_[at] = slot;
}

}  // namespace coppice
