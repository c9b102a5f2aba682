#pragma once

// The files of an archive repeat nearly all their definitions, and each record's text up to its
// values, mostly in the same order. So each distinct line is parsed once, and recognised from then
// on by one comparison with the line that followed last time.

#include <array>
#include <cstring>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "coppice/core/dictionary.hpp"
#include "formats/cali/record.hpp"

namespace coppice::cali {

using LineId = std::uint32_t;
/// A dense number for a node id. The built-in nodes' slots are their ids.
using Slot = std::uint32_t;
inline constexpr Slot kBuiltInNodes = 12;

/// A node's line, or a record's up to its values.
struct Line {
  std::size_t text = 0;  ///< Where Lines keeps it.
  std::uint32_t length = 0;
  LineId next = kNone;  ///< What followed it last time.
  RecordKind kind = RecordKind::blank;
  bool values_follow = false;  ///< The text stops after `data=`.

  Slot id = kNone;  // Nodes only, as are the next two.
  Slot attribute = kNone;
  Slot parent = kNone;
  std::uint32_t layout = kNone;  ///< Records only: stands for the list of attributes.
  std::uint32_t detail = 0;      ///< Where Lines keeps a node's value or a record's references.
  std::uint32_t detail_size = 0;

  /// For the reader: the last result for this line, and the two things it depended on.
  std::array<std::uint32_t, 2> given{kNone, kNone};
  std::uint32_t result = kNone;
  bool may_be_metadata = false;
  bool is_global = false;
};

class Lines {
 public:
  Lines();

  /// The line at the start of `text`. If `parsed()` is then set, it has the line's values.
  LineId next(std::string_view text) {
    const LineId guess = lines_[latest_].next;
    was_parsed_ = false;
    if (guess != kNone) {
      const Line& line = lines_[guess];
      if (line.length <= text.size() &&
          std::memcmp(text.data(), texts_.data() + line.text, line.length) == 0) {
        return latest_ = guess;
      }
    }
    return look_up(text);
  }
  /// Expects the line that last began a file.
  void start_file() { latest_ = 0; }

  /// The line that `next` last gave, which starts `text`, parsed in full.
  const Record& parse(std::string_view text);
  const Record* parsed() const { return was_parsed_ ? &record_ : nullptr; }

  Line& operator[](LineId id) { return lines_[id]; }
  std::size_t size() const { return lines_.size(); }
  std::size_t bytes() const { return texts_.size() + lines_.size() * sizeof(Line); }

  std::string_view value(const Line& node) const {
    return {texts_.data() + node.text + node.detail, node.detail_size};
  }
  std::span<const Slot> references(const Line& record) const {
    return std::span(references_).subspan(record.detail, record.detail_size);
  }
  std::span<const Slot> attributes(std::uint32_t layout) const { return layouts_[layout]; }

  std::size_t slots() const { return ids_.size(); }
  std::uint64_t id_of(Slot slot) const { return ids_[slot]; }

 private:
  LineId look_up(std::string_view text);
  LineId find(std::string_view key, std::uint64_t hash) const;
  LineId add(std::string_view key);
  Slot slot_of(std::uint64_t id);
  std::uint32_t layout_of(const std::vector<std::uint64_t>& attributes);

  std::vector<Line> lines_;  // The first stands for the start of a file.
  std::string texts_;
  HashIndex index_;
  LineId latest_ = 0;
  Record record_;
  bool was_parsed_ = false;

  std::vector<Slot> references_;
  Dictionary layout_keys_;
  std::vector<std::vector<Slot>> layouts_;

  std::vector<std::uint64_t> ids_;
  std::vector<Slot> slots_of_small_ids_;
  std::unordered_map<std::uint64_t, Slot> slots_of_large_ids_;
};

}  // namespace coppice::cali
