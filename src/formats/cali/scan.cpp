#include "formats/cali/scan.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "io/byte_marks.hpp"

namespace coppice::cali {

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
