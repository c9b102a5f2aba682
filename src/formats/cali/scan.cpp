#include "formats/cali/scan.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace coppice::cali {
namespace {

/// One register of SSE2 or NEON, which every x86-64 and AArch64 processor has.
using Bytes = signed char __attribute__((vector_size(16)));

Bytes load_bytes(const char* at) {
  Bytes bytes;
  std::memcpy(&bytes, at, sizeof bytes);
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

}  // namespace

std::size_t common_length(const char* left, const char* right, std::size_t most) {
  for (std::size_t offset = 0; offset < most; offset += kScanBlock) {
    const auto same = [&](std::size_t part) {
      const std::size_t at = offset + part * sizeof(Bytes);
      return load_bytes(left + at) == load_bytes(right + at);
    };
    const std::array marks{same(0), same(1), same(2), same(3)};
    if (bits_of(marks[0] & marks[1] & marks[2] & marks[3]) != 0xFFFFU) {
      const std::uint64_t bits = bits_of(marks[0]) | bits_of(marks[1]) << 16U |
                                 bits_of(marks[2]) << 32U | bits_of(marks[3]) << 48U;
      return std::min(offset + std::countr_one(bits), most);
    }
  }
  return most;
}

std::size_t find_value_ends(const char* values, std::uint32_t* ends, std::size_t most) {
  constexpr std::uint32_t kLongest = 1U << 30U;
  std::size_t count = 0;
  for (std::uint32_t offset = 0; count < most && offset < kLongest; offset += kScanBlock) {
    std::uint64_t separators = 0;
    std::uint64_t stops = 0;
    for (std::uint32_t at = 0; at < kScanBlock; at += sizeof(Bytes)) {
      const Bytes bytes = load_bytes(values + offset + at);
      separators |= bits_of(bytes == '=') << at;
      stops |= bits_of((bytes == '\n') | (bytes == ',') | (bytes == '\\') | (bytes == 0)) << at;
    }
    const std::uint64_t first_stop = stops & -stops;
    for (std::uint64_t marks = (separators & (first_stop - 1)) | first_stop; marks != 0;
         marks &= marks - 1) {
      ends[count++] = offset + std::countr_zero(marks);
    }
    if (stops != 0) {
      return count;
    }
  }
  return most + 1;
}

}  // namespace coppice::cali
