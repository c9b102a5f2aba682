#pragma once

// Looks at text a block at a time. Loads may reach a block past the end of what is looked at.

#include <cstddef>
#include <cstdint>

namespace coppice::cali {

inline constexpr std::uint32_t kScanBlock = 64;

/// How many entries `find_value_ends` may write beyond `most`.
inline constexpr std::size_t kScanSlack = 65;

/// Scans `=`-separated values, 64 bytes at a time, up to the first
/// line feed, comma, backslash or zero byte. Writes the offset of each value's end to `ends` and
/// returns their number; gives up, with more than `most`, if there are more.
std::size_t find_value_ends(const char* values, std::uint32_t* ends, std::size_t most);

}  // namespace coppice::cali
