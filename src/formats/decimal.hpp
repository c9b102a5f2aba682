#pragma once

// Parses the short decimals that profiles are made of, eight digits at a time. Each function takes
// the text [begin, end), may load 8 bytes beyond either end, and gives what a correctly
// rounding parser gives, or false if the text is not of the simple form that it knows.

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace coppice::decimal {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::uint64_t kZeros = 0x3030303030303030U;

/// Eight bytes, each turned from a digit's character into its value.
inline std::uint64_t load_digits(const char* at) {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, at, sizeof bytes);
  return bytes ^ kZeros;
}

/// The `count` bytes before `end`, 1 to 8, with leading zeros.
inline std::uint64_t last_digits(const char* end, std::size_t count) {
  return load_digits(end - 8) & (~std::uint64_t{0} << (64 - 8 * count));
}

/// The top bit of at least the first byte that is above 9.
inline std::uint64_t non_digits(std::uint64_t digits) {
  return ((digits + 0x7676767676767676U) | digits) & 0x8080808080808080U;
}

inline std::uint64_t value_of(std::uint64_t digits) {
  const std::uint64_t pairs = (digits * 2561 >> 8U) & 0x00FF00FF00FF00FFU;
  const std::uint64_t fours = (pairs * 6553601 >> 16U) & 0x0000FFFF0000FFFFU;
  return fours * 42949672960001U >> 32U;
}

/// 1 to 16 digits.
inline bool parse_digits(const char* begin, const char* end, std::uint64_t& value) {
  const auto count = static_cast<std::size_t>(end - begin);
  if (count - 1 < 8) {
    const std::uint64_t digits = last_digits(end, count);
    value = value_of(digits);
    return non_digits(digits) == 0;
  }
  if (count - 9 < 8) {
    const std::uint64_t high = last_digits(end - 8, count - 8);
    const std::uint64_t low = load_digits(end - 8);
    value = value_of(high) * 100'000'000 + value_of(low);
    return (non_digits(high) | non_digits(low)) == 0;
  }
  return false;
}

inline double to_double(std::uint64_t value) {
  return static_cast<double>(static_cast<std::int64_t>(value));
}

#ifdef __SSE2__
/// As below, for 8 to 16 characters, without a branch on how many.
inline bool parse_six_decimals_at_once(const char* end, std::ptrdiff_t length, double& value) {
  static constexpr std::array<std::int64_t, 3> kEdge{0, -1, -1};
  const auto load = [](const void* at) { return _mm_loadu_si128(static_cast<const __m128i*>(at)); };
  const __m128i is_text = load(reinterpret_cast<const char*>(kEdge.data()) + length - 8);
  // The point becomes a zero, which the weights then pass over.
  const __m128i zeros = _mm_set_epi64x(0x3030303030302E30, kZeros);
  const __m128i digits = _mm_and_si128(_mm_xor_si128(load(end - 16), zeros), is_text);
  const __m128i pairs = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(2561)), 8);
  const __m128i fours = _mm_madd_epi16(pairs, _mm_setr_epi16(100, 1, 100, 1, 10, 1, 100, 1));
  const __m128i halves =
      _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_setr_epi16(10000, 1, 10000, 1, 0, 0, 0, 0));
  const auto both = std::bit_cast<std::array<std::uint64_t, 2>>(halves)[0];
  value = to_double((both & 0xFFFFFFFFU) * 10'000'000 + (both >> 32U)) / 1e6;
  return _mm_movemask_epi8(_mm_adds_epu8(digits, _mm_set1_epi8(0x76))) == 0;
}
#endif

/// Digits, a point and six decimals: what `%f` writes.
inline bool parse_six_decimals(const char* begin, const char* end, double& value) {
#ifdef __SSE2__
  if (end - begin <= 16) {
    return parse_six_decimals_at_once(end, end - begin, value);
  }
#endif
  // The units digit moves onto the point, which leaves seven digits in a row.
  const std::uint64_t bytes = load_digits(end - 8);
  const std::uint64_t digits = (bytes & ~std::uint64_t{0xFFFF}) | (bytes & 0xFFU) << 8U;
  std::uint64_t tens = 0;
  if (non_digits(digits) != 0 || (end - begin > 8 && !parse_digits(begin, end - 8, tens))) {
    return false;
  }
  if (tens < 900'000'000) {  // Then all digits together are below 2^53.
    value = to_double(tens * 10'000'000 + value_of(digits)) / 1e6;
    return true;
  }
  value = to_double(tens * 10 + (bytes & 0xFFU));
  return bytes >> 16U == 0;
}

/// Digits with at most one point, without sign or exponent.
inline bool parse_unsigned_real(const char* begin, const char* end, double& value) {
  static constexpr std::array<std::uint64_t, 14> kPowers = [] {
    std::array<std::uint64_t, 14> powers{1};
    for (std::size_t index = 1; index < powers.size(); ++index) {
      powers[index] = powers[index - 1] * 10;
    }
    return powers;
  }();
  if (end - begin >= 8 && end[-7] == '.') {
    return parse_six_decimals(begin, end, value);
  }
  const char* point = begin + std::countr_zero(non_digits(load_digits(begin))) / 8;
  std::uint64_t whole = 0;
  if (point >= end || *point != '.') {
    const bool is_whole = parse_digits(begin, end, whole);
    value = to_double(whole);
    return is_whole;
  }
  std::uint64_t fraction = 0;
  if (end - begin > 15 || !parse_digits(begin, point, whole) ||
      !parse_digits(point + 1, end, fraction)) {
    return false;
  }
  const std::uint64_t scale = kPowers[end - point - 1];
  value = to_double(whole * scale + fraction) / to_double(scale);
  return true;
}

}  // namespace coppice::decimal
