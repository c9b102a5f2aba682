#include "formats/cali/lines.hpp"

#include "io/byte_marks.hpp"

namespace coppice::cali {
namespace {

constexpr std::uint64_t kSmallIds = std::uint64_t{1} << 22U;

/// What the line at the start of `text` would be known by, if it is an ordinary one.
std::string_view likely_key(std::string_view text) {
  const std::string_view line = text.substr(0, text.find('\n') + 1);
  if (line.starts_with("__rec=c")) {
    constexpr std::string_view kData = "data=";
    const std::size_t data = line.find(kData);
    if (data != std::string_view::npos) {
      return line.substr(0, data + kData.size());
    }
  }
  return line;
}

}  // namespace

Lines::Lines() : lines_(1) {
  for (Slot id = 0; id < kBuiltInNodes; ++id) {
    slot_of(id);
  }
}

const Record& Lines::parse(std::string_view text) {
  if (!was_parsed_) {
    record_.parse(text);
    was_parsed_ = true;
  }
  return record_;
}

LineId Lines::find_next(std::string_view text) {
  const LineId guess = lines_[latest_].next;
  matched_ = {};
  if (guess != kNone) {
    const std::size_t same = common_length(text, std::string_view(texts_).substr(starts_[guess]));
    if (const std::size_t length = lines_[guess].length; length <= same) {
      note_match(text.substr(length, same - length));
      return latest_ = guess;
    }
  }
  return look_up(text);
}

LineId Lines::look_up(std::string_view text) {
  std::string_view key = likely_key(text);
  std::uint64_t hash = hash_bytes(key);
  LineId id = find(key, hash);
  if (id == kNone) {
    parse(text);
    const bool values_follow = record_.kind == RecordKind::context && record_.values_start > 0;
    const std::size_t length = values_follow ? record_.values_start : record_.length;
    if (length != key.size()) {
      key = text.substr(0, length);
      hash = hash_bytes(key);
      id = find(key, hash);
    }
    if (id == kNone) {
      id = add(key);
      lines_[id].values_follow = values_follow;
      if (!values_follow && !record_.has_line_end) {
        lines_[id].is_cut = true;
        return id;
      }
      index_.insert(hash, id);
      // A new line most often stands in for the expected one, as a new date does for the old.
      const LineId expected = lines_[latest_].next;
      lines_[id].next = expected == kNone ? kNone : lines_[expected].next;
    }
  }
  lines_[latest_].next = id;
  return latest_ = id;
}

LineId Lines::find(std::string_view key, std::uint64_t hash) const {
  return index_.find(hash, [&](LineId id) { return text_of(id) == key; });
}

LineId Lines::add(std::string_view key) {
  Line line{.length = static_cast<std::uint32_t>(key.size()), .kind = record_.kind};
  starts_.push_back(texts_.size());
  texts_.append(key);
  if (line.kind == RecordKind::node) {
    line.id = slot_of(*record_.id);
    line.attribute = slot_of(record_.attributes[0]);
    line.parent = record_.parent ? slot_of(*record_.parent) : kNone;
    const std::string_view value = record_.values().count > 0 ? record_.values()[0] : "";
    line.detail = values_.size();
    line.detail_size = static_cast<std::uint32_t>(value.size());
    values_.append(value);
  } else {
    line.layout = layout_of(record_.attributes);
    line.detail = references_.size();
    line.detail_size = static_cast<std::uint32_t>(record_.references.size());
    for (const std::uint64_t reference : record_.references) {
      references_.push_back(slot_of(reference));
    }
  }
  lines_.push_back(line);
  return static_cast<LineId>(lines_.size() - 1);
}

Slot Lines::slot_of(std::uint64_t id) {
  if (id < kSmallIds && id >= slots_of_small_ids_.size()) {
    slots_of_small_ids_.resize(id + 1, kNone);
  }
  Slot& slot = id < kSmallIds ? slots_of_small_ids_[id]
                              : slots_of_large_ids_.try_emplace(id, kNone).first->second;
  if (slot == kNone) {
    slot = static_cast<Slot>(ids_.size());
    ids_.push_back(id);
  }
  return slot;
}

std::uint32_t Lines::layout_of(const std::vector<std::uint64_t>& attributes) {
  const Code layout = layout_keys_.intern(
      {reinterpret_cast<const char*>(attributes.data()), attributes.size() * sizeof attributes[0]});
  if (layout == layouts_.size()) {
    layouts_.emplace_back();
    for (const std::uint64_t attribute : attributes) {
      layouts_.back().push_back(slot_of(attribute));
    }
  }
  return layout;
}

}  // namespace coppice::cali
