#pragma once

// The files of an archive repeat nearly all their definitions, and each record's text up to its
// values, mostly in the same order. So each distinct line is parsed once, and recognised from then
// on by comparison with the line that followed last time. Lines that were first seen one after
// another are kept so, and one comparison covers as many of them as come again.

#include <array>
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
  std::uint32_t length = 0;
  LineId next = kNone;  ///< What followed it when a comparison last ended with it.
  RecordKind kind = RecordKind::blank;
  bool values_follow = false;  ///< The text stops after `data=`.
  bool is_cut = false;         ///< It could be the start of a longer line, so is never recognised.
  bool may_be_metadata = false;  ///< For the reader, as is the next.
  bool is_global = false;

  Slot id = kNone;  // Nodes only, as are the next two.
  Slot attribute = kNone;
  Slot parent = kNone;
  std::uint32_t layout = kNone;  ///< Records only: stands for the list of attributes.
  std::uint32_t detail_size = 0;
  std::size_t detail = 0;  ///< Where Lines keeps a node's value or a record's references.

  /// For the reader: the last result for this line, and the two things it depended on.
  std::array<std::uint32_t, 2> given{kNone, kNone};
  std::uint32_t result = kNone;
};

class Lines {
 public:
  Lines();

  /// The line at the start of `text`. If `parsed()` is then set, it has the line's values.
  LineId next(std::string_view text) {
    was_parsed_ = false;
    if (text.data() == matched_.data()) {
      const Line& line = lines_[latest_ + 1];
      if (line.length <= matched_.size() && !line.is_cut) {
        note_match(matched_.substr(line.length));
        return ++latest_;
      }
    }
    return find_next(text);
  }
  /// Expects the line that last began a file.
  void start_file() {
    latest_ = 0;
    matched_ = {};
  }

  /// The line that `next` last gave, which starts `text`, parsed in full.
  const Record& parse(std::string_view text);
  const Record* parsed() const { return was_parsed_ ? &record_ : nullptr; }

  Line& operator[](LineId id) { return lines_[id]; }
  std::size_t size() const { return lines_.size(); }
  std::size_t bytes() const {
    return texts_.size() + values_.size() + lines_.size() * sizeof(Line);
  }

  std::string_view value(const Line& node) const {
    return {values_.data() + node.detail, node.detail_size};
  }
  std::span<const Slot> references(const Line& record) const {
    return std::span(references_).subspan(record.detail, record.detail_size);
  }
  std::span<const Slot> attributes(std::uint32_t layout) const { return layouts_[layout]; }

  std::size_t slots() const { return ids_.size(); }
  std::uint64_t id_of(Slot slot) const { return ids_[slot]; }

 private:
  void note_match(std::string_view text) { matched_ = text.empty() ? std::string_view() : text; }
  LineId find_next(std::string_view text);
  LineId look_up(std::string_view text);
  LineId find(std::string_view key, std::uint64_t hash) const;
  LineId add(std::string_view key);
  std::string_view text_of(LineId id) const {
    return {texts_.data() + starts_[id], lines_[id].length};
  }
  Slot slot_of(std::uint64_t id);
  std::uint32_t layout_of(const std::vector<std::uint64_t>& attributes);

  std::vector<Line> lines_;  // The first stands for the start of a file.
  std::string texts_;        // Of all lines in turn.
  std::vector<std::size_t> starts_{0};
  std::string values_;
  std::string_view matched_;  // Text that is known to equal what follows `latest_` in `texts_`.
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
