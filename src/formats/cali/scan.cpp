#include "formats/cali/scan.hpp"

#include <bit>

#include "io/byte_marks.hpp"

namespace coppice::cali {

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
