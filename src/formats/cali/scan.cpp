#include "formats/cali/scan.hpp"

#include <array>
#include <bit>
#include <cstring>

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/cali/scan.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace coppice::cali::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Lanes, class Marks>
HWY_INLINE std::uint64_t bits_of(Lanes lanes, Marks marks) {
  std::array<std::uint8_t, 8> bytes{};
  hn::StoreMaskBits(lanes, marks, bytes.data());
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), sizeof bits);
  return bits;
}

std::size_t find_ends(const char* values, std::uint32_t* ends, std::size_t most) {
  constexpr std::uint32_t kLongest = 1U
                                     << 24U;  // Longer lines must meet the check of their length.
  const hn::CappedTag<std::uint8_t, 64> lanes;
  std::size_t count = 0;
  for (std::uint32_t offset = 0; count < most && offset < kLongest; offset += hn::Lanes(lanes)) {
    const auto bytes = hn::LoadU(lanes, reinterpret_cast<const std::uint8_t*>(values) + offset);
    const auto is = [&](std::uint8_t byte) HWY_ATTR { return hn::Eq(bytes, hn::Set(lanes, byte)); };
    const std::uint64_t stops =
        bits_of(lanes, hn::Or(hn::Or(is('\n'), is(',')), hn::Or(is('\\'), is('\0'))));
    const std::uint64_t first_stop = stops & -stops;
    for (std::uint64_t marks = (bits_of(lanes, is('=')) & (first_stop - 1)) | first_stop;
         marks != 0; marks &= marks - 1) {
      ends[count++] = offset + std::countr_zero(marks);
    }
    if (stops != 0) {
      return count;
    }
  }
  return most + 1;
}

}  // namespace coppice::cali::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace coppice::cali {

HWY_EXPORT(find_ends);

std::size_t find_value_ends(const char* values, std::uint32_t* ends, std::size_t most) {
  return HWY_DYNAMIC_DISPATCH(find_ends)(values, ends, most);
}

}  // namespace coppice::cali
#endif
