#pragma once

// Looks at 16 bytes of text at once.

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace coppice {

/// One register of SSE2 or NEON, which every x86-64 and AArch64 processor has.
using Bytes = signed char __attribute__((vector_size(16)));

inline Bytes load_bytes(const char* text) {
  Bytes bytes;
  std::memcpy(&bytes, text, sizeof bytes);
  return bytes;
}

/// One bit for each byte of a comparison's result.
template <class Marks>
std::uint64_t bits_of(Marks marks) {
#ifdef __SSE2__
  return static_cast<unsigned>(_mm_movemask_epi8(std::bit_cast<__m128i>(marks)));
#else
  const auto gathered = [](std::uint64_t half) {
    return (half & 0x8040201008040201U) * 0x0101010101010101U >> 56U;
  };
  const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2> >(marks);
  return gathered(low) | gathered(high) << 8U;
#endif
}

/// As `==`, without a call where the texts are as short as most keys.
inline bool is_same_text(std::string_view left, std::string_view right) {
  const std::size_t size = left.size();
  if (size != right.size()) {
    return false;
  }
  const auto agree = [&](std::size_t width) {
    return std::memcmp(left.data(), right.data(), width) == 0 &&
           std::memcmp(left.data() + size - width, right.data() + size - width, width) == 0;
  };
  if (size < 4 || size > 16) {
    return left == right;
  }
  return size < 8 ? agree(4) : agree(8);
}

}  // namespace coppice
