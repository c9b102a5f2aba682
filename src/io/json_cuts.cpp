#include "io/json_cuts.hpp"

#include "io/byte_marks.hpp"

namespace coppice {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";
constexpr std::size_t kBlock = 64;
/// What simdjson makes of so many bytes stays in the processor's cache.
constexpr std::size_t kPiece = std::size_t{32} << 10U;

/// Finds the brackets that are outside strings, one block after another.
class Brackets {
 public:
  /// A bit for each byte.
  std::uint64_t in_next(const char* block) {
    std::uint64_t brackets = 0;
    std::uint64_t quotes = 0;
    Bytes backslashes{};
    for (std::size_t at = 0; at < kBlock; at += sizeof(Bytes)) {
      const Bytes bytes = load_bytes(block + at);
      const Bytes folded = bytes | ('{' - '[');
      brackets |= bits_of((folded == '{') | (folded == '}')) << at;
      quotes |= bits_of(bytes == '"') << at;
      backslashes |= bytes == '\\';
    }
    if (is_escaped_ || bits_of(backslashes) != 0) {
      for (std::size_t at = 0; at < kBlock; ++at) {
        quotes &= ~(std::uint64_t{is_escaped_} << at);
        is_escaped_ = !is_escaped_ && block[at] == '\\';
      }
    }
    // Each bit becomes the parity of the quotes up to it.
    for (unsigned shift = 1; shift < kBlock; shift *= 2) {
      quotes ^= quotes << shift;
    }
    const std::uint64_t quoted = quotes ^ in_string_;
    in_string_ = -(quoted >> (kBlock - 1));
    return brackets & ~quoted;
  }

 private:
  std::uint64_t in_string_ = 0;  // All ones if the next block starts in a string.
  bool is_escaped_ = false;
};

bool ends_with_key(std::string_view text, std::string_view key) {
  const auto without_blanks = [](std::string_view start) {
    return start.substr(0, start.find_last_not_of(kBlanks) + 1);
  };
  text = without_blanks(text);
  if (!text.ends_with(':')) {
    return false;
  }
  text = without_blanks(text.substr(0, text.size() - 1));
  return text.ends_with(key) && !text.substr(0, text.size() - key.size()).ends_with('\\');
}

/// The offset of a comma from `start` on that only blanks part from an array or object; else 0.
std::size_t comma_before_item(std::string_view text, std::size_t start) {
  const std::size_t comma = text.find_first_not_of(kBlanks, start);
  const std::size_t item = text.find_first_not_of(kBlanks, comma + 1);
  const bool is_there = comma < item && item < text.size() && text[comma] == ',' &&
                        (text[item] == '[' || text[item] == '{');
  return is_there ? comma : 0;
}

}  // namespace

std::vector<Cuts> cuts_of(std::string_view text, const LongArrays& arrays) {
  std::vector<Cuts> found;
  if (arrays.key.empty() || text.size() <= kPiece) {
    return found;
  }
  Cuts open;
  std::size_t due = text.size();  // Where the open array's next cut may come.
  std::size_t depth = 0;
  Brackets brackets;
  for (std::size_t block = 0; block < text.size(); block += kBlock) {
    std::uint64_t marks = brackets.in_next(&text[block]);
    if (text.size() - block < kBlock) {
      marks &= (std::uint64_t{1} << (text.size() - block)) - 1;
    }
    for (; marks != 0; marks &= marks - 1) {
      const std::size_t at = block + std::countr_zero(marks);
      const std::size_t opens = (text[at] >> 1) & 1;  // This bit tells `[{` from `]}`.
      const std::size_t outside = depth + opens - 1;
      depth = outside + opens;
      if (outside == arrays.depth) {
        if (open.size() > 1) {
          open.push_back(at);
          found.push_back(open);
        }
        const bool starts = text[at] == '[' && ends_with_key(text.substr(0, at), arrays.key);
        open.assign(starts ? 1 : 0, at);
        due = starts ? at + kPiece : text.size();
      } else if (at >= due && depth == arrays.depth + 1) {
        if (const std::size_t comma = comma_before_item(text, at + 1)) {
          open.push_back(comma);
          due = comma + kPiece;
        }
      }
    }
  }
  return found;
}

}  // namespace coppice
