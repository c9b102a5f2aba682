#pragma once

// The syntax of one line, in full generality. Lines seen before bypass it: see lines.hpp.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace coppice::cali {

enum class RecordKind : std::uint8_t { blank, node, context, globals };

/// Unescaped values, one byte apart: value i ends at `text + ends[i]`.
struct Values {
  const char* text = nullptr;
  const std::uint32_t* ends = nullptr;
  std::size_t count = 0;

  std::string_view operator[](std::size_t index) const {
    const std::uint32_t begin = index == 0 ? 0 : ends[index - 1] + 1;
    return {text + begin, ends[index] - begin};
  }
};

/// Throws the InputError for a file that Caliper cannot have written so.
[[noreturn]] void damaged(const std::string& cause);

/// The longest line, in bytes.
inline constexpr std::size_t kMaxLineLength = std::size_t{64} << 20U;

/// One line, split into its fields. Reusing it saves allocations.
class Record {
 public:
  /// Parses the line at the start of `text`. Throws InputError, without a line number.
  void parse(std::string_view text);

  /// The `data` field. Eight bytes may be read beyond either end of a value.
  Values values() const { return {data_.data() + kMargin, ends_.data(), ends_.size()}; }

  RecordKind kind = RecordKind::blank;
  std::size_t length = 0;  ///< With the line end, if there is one.
  bool has_line_end = false;
  std::size_t values_start = 0;  ///< If `data` is the last field; else 0.
  std::optional<std::uint64_t> id;
  std::optional<std::uint64_t> parent;
  std::vector<std::uint64_t> references;
  std::vector<std::uint64_t> attributes;

 private:
  static constexpr std::size_t kMargin = 8;

  void parse_fields(std::string_view fields, std::size_t offset);
  std::size_t parse_data(std::string_view text);
  void check_fields() const;

  std::string data_;
  std::vector<std::uint32_t> ends_;
};

}  // namespace coppice::cali
