#include "formats/cali/globals.hpp"

#include <fmt/core.h>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"

namespace coppice::cali {

void Globals::start_profile() {
  nodes_.clear();
  keys_.clear();
  first_record_ = ++record_;
}

Globals::Pair Globals::pair_of(MeaningId meaning, std::string_view text) {
  const Attribute& attribute = *meanings_.attribute(meaning);
  if (attribute.is_hidden) {
    return {};
  }
  if (meaning >= key_of_.size()) {
    key_of_.resize(std::size_t{meaning} + 1, kNone);
  }
  KeyId& key = key_of_[meaning];
  if (key == kNone) {
    key = builder_.key(meanings_.name(attribute));
    entries_.resize(std::max(entries_.size(), std::size_t{key} + 1));
  }
  const bool is_as_declared = !is_number(attribute.kind) || parse_real(text);
  return {key, builder_.value(key, text, is_as_declared ? attribute.kind : Kind::string)};
}

Globals::Pair Globals::pair_of(const Node& node) {
  if (node.line >= pairs_.size()) {
    pairs_.resize(lines_.size());
  }
  RememberedPair& known = pairs_[node.line];
  if (known.attribute != node.attribute) {
    known = {node.attribute, pair_of(node.attribute, lines_.value(lines_[node.line]))};
  }
  return known.pair;
}

void Globals::add_global_values(Link link) {
  for (; link != kNone && nodes_[link].awaits_reference; link = nodes_[link].parent) {
    nodes_[link].awaits_reference = false;
    if (meanings_.attribute(nodes_[link].attribute)->is_global) {
      set_unless_known(pair_of(nodes_[link]));
    }
  }
}

void Globals::note_value(MeaningId attribute, std::string_view text) {
  set_unless_known(pair_of(attribute, text));
}

void Globals::set_unless_known(Pair pair) {
  if (pair.key != kNone && entries_[pair.key].record < first_record_) {
    set(pair);
  }
}

void Globals::add_chain(Link link) {
  for (; link != kNone; link = nodes_[link].parent) {
    set(pair_of(nodes_[link]));
  }
}

void Globals::add_value(MeaningId attribute, std::string_view text) {
  set(pair_of(attribute, text));
}

void Globals::set(Pair pair) {
  if (pair.key == kNone) {
    return;
  }
  Entry& entry = entries_[pair.key];
  if (entry.record < first_record_) {
    keys_.push_back(pair.key);
  } else if (entry.record == record_ && entry.value != pair.value) {
    // Nested values of one key, innermost first. Caliper's own tools join them with slashes.
    const std::string joined = fmt::format("{}/{}", builder_.text(pair.key, pair.value),
                                           builder_.text(pair.key, entry.value));
    constexpr std::size_t kLongestJoined = 65536;
    if (joined.size() > kLongestJoined) {
      throw InputError(
          fmt::format("the nested values of a metadata key are longer than the limit of {} bytes",
                      kLongestJoined));
    }
    pair.value = builder_.value(pair.key, joined, Kind::string);
  }
  entry = {record_, pair.value};
}

std::string_view Globals::text_of(std::string_view key) {
  const KeyId id = builder_.key(key);
  const bool is_set = id < entries_.size() && entries_[id].record >= first_record_;
  return is_set ? builder_.text(id, entries_[id].value) : "";
}

void Globals::finish_profile() {
  for (const KeyId key : keys_) {
    builder_.set_metadata(key, entries_[key].value);
  }
}

}  // namespace coppice::cali
