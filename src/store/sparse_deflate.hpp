#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace coppice::hdf5 {

/// A value in a block that is otherwise filled with one word.
struct Speck {
  std::uint32_t row;
  std::uint64_t word;
};

/// Replaces `stream` with the zlib stream (RFC 1950) of `rows` little-endian words of `width`
/// bytes, all `fill` but for the specks, whose rows ascend. `fill` must be 8 bytes wide, or one
/// byte repeated. A general compressor would have to look at every row; this looks at the specks.
void deflate_specks(std::span<const Speck> specks, std::size_t rows, std::size_t width,
                    std::uint64_t fill, std::vector<char>& stream);

}  // namespace coppice::hdf5
