#pragma once

// What Hatchet's two kinds of JSON share.

#include "formats/json_reader.hpp"
#include "io/byte_marks.hpp"

namespace coppice::hatchet {

/// Adds the node that a frame's attributes describe. A loop or statement has no name; it is then
/// called `name` or, failing that, by its file and line.
NodeId add_frame(ProfileDraft& draft, NodeId parent, const Json& frame, std::string_view name = "");

/// Finds a sheet's columns by the keys of its records, which mostly come in the same order.
class Columns {
 public:
  explicit Columns(Sheet& sheet) : sheet_(sheet) {}

  /// Adds the column if it is new. `source` is to blame if it cannot be.
  std::uint32_t called(std::string_view name, const Json& source) {
    const std::uint32_t guess = next_[latest_];
    return latest_ = guess < names_.size() && is_same_text(names_.text(guess), name)
                         ? guess
                         : look_up(name, source);
  }

 private:
  std::uint32_t look_up(std::string_view name, const Json& source);

  Sheet& sheet_;
  Dictionary names_;
  std::vector<std::uint32_t> next_{kNone};  // For each column, the one that last came after it.
  std::uint32_t latest_ = 0;
};

}  // namespace coppice::hatchet
