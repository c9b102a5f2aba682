#include "store/sparse_deflate.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace coppice::hdf5 {
namespace {

static_assert(std::endian::native == std::endian::little);

// The terms and numbers are those of RFC 1951, sections 3.2.2 to 3.2.7.
constexpr std::size_t kEndOfBlock = 256;
constexpr std::size_t kSymbols = 286;
constexpr std::size_t kShortestMatch = 3;
constexpr std::size_t kLongestMatch = 258;

/// Bits in the order in which they are sent.
struct Bits {
  std::uint64_t value = 0;
  unsigned count = 0;

  constexpr Bits operator+(Bits next) const {
    return {value | next.value << count, count + next.count};
  }
};

template <std::size_t Size>
constexpr std::array<Bits, Size> huffman_codes(const std::array<unsigned, Size>& lengths) {
  std::array<Bits, Size> codes{};
  unsigned next = 0;
  for (unsigned length = 1; length < 16; ++length, next *= 2) {
    for (std::size_t symbol = 0; symbol < Size; ++symbol) {
      for (unsigned bit = length; lengths[symbol] == length && bit-- > 0;) {
        codes[symbol] = codes[symbol] + Bits{next >> bit & 1U, 1};
      }
      next += lengths[symbol] == length ? 1 : 0;
    }
  }
  return codes;
}

/// Favours zero bytes and the longest match. Inflaters require a code without gaps.
constexpr std::array<Bits, kSymbols> kCodes = [] {
  std::array<unsigned, kSymbols> lengths{};
  std::fill(lengths.begin(), lengths.begin() + 255, 9);
  std::fill(lengths.begin() + 255, lengths.end(), 8);
  lengths[0] = 3;
  lengths[282] = lengths[283] = lengths[284] = 7;
  lengths[285] = 2;
  return huffman_codes(lengths);
}();

/// The only distances are 1 and 8. The latter has an extra bit.
constexpr std::array<unsigned, 6> kDistanceLengths{1, 0, 0, 0, 0, 1};
constexpr Bits kDistanceOfOne{0, 1};
constexpr Bits kDistanceOfEight{3, 2};

constexpr Bits match_length(std::size_t length) {
  if (length == kLongestMatch) {
    return kCodes.back();
  }
  const std::size_t excess = length - kShortestMatch;
  const unsigned extra = excess < 8 ? 0 : static_cast<unsigned>(std::bit_width(excess)) - 3;
  return kCodes[kEndOfBlock + 1 + std::size_t{4} * extra + (excess >> extra)] +
         Bits{excess & ((1U << extra) - 1), extra};
}

class BitWriter {
 public:
  static constexpr unsigned kMostBits = 56;

  /// May write up to eight bytes past what it keeps.
  explicit BitWriter(char* start) : at_(start) {}

  /// At most kMostBits.
  void put(Bits bits) {
    pending_ = pending_ + bits;
    std::memcpy(at_, &pending_.value, sizeof pending_.value);
    at_ += pending_.count / 8;
    pending_ = {pending_.value >> (pending_.count & ~7U), pending_.count % 8};
  }
  void put_literals(std::uint64_t word, std::size_t bytes) {
    for (std::size_t byte = 0; byte < bytes; ++byte) {
      put(kCodes[word >> (8 * (byte % 8)) & 0xFFU]);
    }
  }
  /// Pads the last byte; returns the end.
  char* align() {
    put({0, -pending_.count % 8});
    return at_;
  }

 private:
  char* at_;
  Bits pending_;
};

/// In pieces that BitWriter takes.
std::vector<Bits> make_header() {
  std::vector<Bits> pieces(1);
  const auto put = [&](Bits bits) {
    if (pieces.back().count + bits.count > BitWriter::kMostBits) {
      pieces.emplace_back();
    }
    pieces.back() = pieces.back() + bits;
  };
  constexpr std::array<unsigned, 19> kLengthLengths{4, 4, 5, 5, 0, 0, 0, 4, 2, 1};
  constexpr std::array<Bits, 19> kLengthCodes = huffman_codes(kLengthLengths);
  constexpr std::array kOrder{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1};
  constexpr Bits kZlibHeader{0x0178, 16};
  constexpr Bits kLastBlockWithOwnCodes{5, 3};
  put(kZlibHeader + kLastBlockWithOwnCodes + Bits{kSymbols - 257, 5} +
      Bits{kDistanceLengths.size() - 1, 5} + Bits{kOrder.size() - 4, 4});
  for (const int length : kOrder) {
    put({kLengthLengths[length], 3});
  }
  for (const Bits code : kCodes) {
    put(kLengthCodes[code.count]);
  }
  for (const unsigned length : kDistanceLengths) {
    put(kLengthCodes[length]);
  }
  return pieces;
}

void put_fill(BitWriter& out, std::uint64_t fill, std::size_t bytes) {
  const bool is_one_byte = fill == std::rotl(fill, 8);
  const std::size_t period = is_one_byte ? 1 : 8;
  if (bytes < period + kShortestMatch) {
    out.put_literals(fill, bytes);
    return;
  }
  out.put_literals(fill, period);
  const Bits distance = is_one_byte ? kDistanceOfOne : kDistanceOfEight;
  const Bits longest = match_length(kLongestMatch) + distance;
  const Bits four = longest + longest + longest + longest;
  for (bytes -= period; bytes > 5 * kLongestMatch; bytes -= 4 * kLongestMatch) {
    out.put(four);
  }
  while (bytes > 0) {
    const std::size_t length =
        bytes <= kLongestMatch ? bytes : std::min(kLongestMatch, bytes - kShortestMatch);
    out.put(match_length(length) + distance);
    bytes -= length;
  }
}

/// Adler-32 is linear in the bytes, so it is that of the fill, corrected for each speck.
std::uint32_t checksum(std::span<const Speck> specks, std::size_t rows, std::size_t width,
                       std::uint64_t fill) {
  struct Sums {
    std::uint64_t plain = 0;
    std::uint64_t running = 0;
  };
  const auto sums_of = [width](std::uint64_t word) {
    Sums sums;
    for (std::size_t byte = 0; byte < width; ++byte) {
      sums.plain += word >> (8 * byte) & 0xFFU;
      sums.running += sums.plain;
    }
    return sums;
  };
  const Sums filled = sums_of(fill);
  Sums all{1 + rows * filled.plain,
           rows * (width + filled.running) + rows * (rows - 1) / 2 * width * filled.plain};
  for (const Speck speck : specks) {
    const Sums own = sums_of(speck.word);
    all.plain += own.plain - filled.plain;
    all.running +=
        own.running - filled.running + (rows - 1 - speck.row) * width * (own.plain - filled.plain);
  }
  constexpr std::uint64_t kModulus = 65521;
  return static_cast<std::uint32_t>(all.running % kModulus << 16U | all.plain % kModulus);
}

}  // namespace

void deflate_specks(std::span<const Speck> specks, std::size_t rows, std::size_t width,
                    std::uint64_t fill, std::vector<char>& stream) {
  constexpr std::size_t kMostPerSpeck = 32;
  constexpr std::size_t kMostBeside = 256;
  stream.resize(kMostBeside + specks.size() * kMostPerSpeck + rows * width / kLongestMatch);
  BitWriter out(stream.data());
  static const std::vector<Bits> header = make_header();
  for (const Bits piece : header) {
    out.put(piece);
  }
  std::size_t row = 0;
  for (const Speck speck : specks) {
    put_fill(out, fill, (speck.row - row) * width);
    out.put_literals(speck.word, width);
    row = std::size_t{speck.row} + 1;
  }
  put_fill(out, fill, (rows - row) * width);
  out.put(kCodes[kEndOfBlock]);
  out.align();
  out.put({__builtin_bswap32(checksum(specks, rows, width, fill)), 32});
  stream.resize(out.align() - stream.data());
}

}  // namespace coppice::hdf5
