#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "coppice/core/error.hpp"

namespace coppice {

/// The number at `bytes`, which need not be aligned.
template <class Number>
Number load_number(const char* bytes, std::endian order = std::endian::little) {
  std::array<char, sizeof(Number)> copy{};
  std::memcpy(copy.data(), bytes, copy.size());
  if (order != std::endian::native) {
    std::reverse(copy.begin(), copy.end());
  }
  return std::bit_cast<Number>(copy);
}

/// A binary file, whose own offsets and counts are checked at each use. Every error is an
/// InputError with the offset.
class ByteView {
 public:
  explicit ByteView(std::string_view bytes, std::endian order = std::endian::little)
      : bytes_(bytes), order_(order) {}

  std::uint64_t size() const { return bytes_.size(); }

  /// The bytes of `count` items of `width` bytes each.
  std::string_view items(std::uint64_t offset, std::uint64_t count, std::uint64_t width = 1) const {
    std::uint64_t length = 0;
    if (__builtin_mul_overflow(count, width, &length) || offset > size() ||
        length > size() - offset) {
      fail(offset, "the data reach beyond the end");
    }
    return {bytes_.data() + offset, length};
  }

  /// The number that lies `field` bytes into the structure at `offset`.
  template <class Number>
  Number at(std::uint64_t offset, std::uint32_t field = 0) const {
    return load_number<Number>(items(offset, field + sizeof(Number)).data() + field, order_);
  }

  /// Text that a zero byte ends, within `longest` bytes.
  std::string_view text(std::uint64_t offset, std::size_t longest) const {
    const std::string_view rest(items(offset, 1).data(), std::min(size() - offset, longest + 1));
    const std::size_t end = rest.find('\0');
    if (end == std::string_view::npos) {
      fail(offset, "a name does not end within " + std::to_string(longest) + " bytes");
    }
    return rest.substr(0, end);
  }

  [[noreturn]] static void fail(std::uint64_t offset, std::string_view problem) {
    throw InputError("at byte " + std::to_string(offset) + ", " + std::string(problem) +
                     "; the file is cut short or damaged");
  }

 private:
  std::string_view bytes_;
  std::endian order_;
};

}  // namespace coppice
