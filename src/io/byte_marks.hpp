#pragma once

// Looks at 16 bytes of text at once.

#include <algorithm>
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

/// How many bytes two texts have in common at their start.
inline std::size_t common_length(std::string_view left, std::string_view right) {
  constexpr std::size_t kBlock = 4 * sizeof(Bytes);
  const std::size_t most = std::min(left.size(), right.size());
  std::size_t size = 0;
  const auto same = [&](std::size_t part) {
    const std::size_t at = size + part * sizeof(Bytes);
    return load_bytes(left.data() + at) == load_bytes(right.data() + at);
  };
  for (; size + kBlock <= most; size += kBlock) {
    const std::array marks{same(0), same(1), same(2), same(3)};
    if (bits_of(marks[0] & marks[1] & marks[2] & marks[3]) != 0xFFFFU) {
      return size + std::countr_one(bits_of(marks[0]) | bits_of(marks[1]) << 16U |
                                    bits_of(marks[2]) << 32U | bits_of(marks[3]) << 48U);
    }
  }
  while (size + sizeof(Bytes) <= most && bits_of(same(0)) == 0xFFFFU) {
    size += sizeof(Bytes);
  }
  while (size < most && left[size] == right[size]) {
    ++size;
  }
  return size;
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
