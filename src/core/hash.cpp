#include "coppice/core/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <utility>

#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#define COPPICE_HAS_XXH_DISPATCH
#include <immintrin.h>
// Its header cannot be combined with the inline functions.
extern "C" std::uint64_t XXH3_64bits_dispatch(const void* input, std::size_t length);  // NOLINT
#endif

namespace coppice {

#ifdef COPPICE_HAS_XXH_DISPATCH
namespace {

[[gnu::target("avx")]] std::uint64_t hash_on_wide_vectors(std::string_view bytes) {
  const std::uint64_t hash = XXH3_64bits_dispatch(bytes.data(), bytes.size());
  // xxHash 0.8.1 leaves the upper halves in use, which slows all later SSE code severalfold.
  _mm256_zeroupper();
  return hash;
}

}  // namespace
#endif

std::uint64_t hash_bytes(std::string_view bytes) {
#ifdef COPPICE_HAS_XXH_DISPATCH
  if (bytes.size() > XXH3_MIDSIZE_MAX && __builtin_cpu_supports("avx")) {
    return hash_on_wide_vectors(bytes);
  }
#endif
  return XXH3_64bits(bytes.data(), bytes.size());
}

void HashIndex::insert(std::uint64_t hash, std::uint32_t id) {
  reserve(++count_);
  place({tag_of(hash), id});
}

void HashIndex::reserve(std::size_t count) {
  if (count * 2 > slots_.size()) {
    const std::size_t grown = std::max<std::size_t>(16, std::bit_ceil(count * 2));
    for (const Slot slot : std::exchange(slots_, Buffer<Slot>(grown))) {
      if (slot.id != kNone) {
        place(slot);
      }
    }
  }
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
