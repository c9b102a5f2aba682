#pragma once

// Counts the characters of UTF-8 text.

#include <algorithm>
#include <string_view>

namespace coppice::query {

inline bool starts_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U;
}

inline std::size_t character_count(std::string_view text) {
  return std::count_if(text.begin(), text.end(), starts_character);
}

/// How many bytes the first `count` characters take.
inline std::size_t bytes_of_first(std::string_view text, std::size_t count) {
  const auto* end = std::find_if(text.begin(), text.end(),
                                 [&](char byte) { return starts_character(byte) && count-- == 0; });
  return end - text.begin();
}

}  // namespace coppice::query
