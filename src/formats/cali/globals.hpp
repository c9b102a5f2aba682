#pragma once

#include <string>
#include <vector>

#include "formats/cali/meanings.hpp"

namespace coppice::cali {

/// Collects a profile's metadata: all that its globals records refer to, and the values of global
/// attributes that its other records refer to.
class Globals {
 public:
  /// A node that could be metadata, in a chain up to its root.
  using Link = std::uint32_t;

  Globals(EnsembleBuilder& builder, Lines& lines, const Meanings& meanings)
      : builder_(builder), lines_(lines), meanings_(meanings) {}

  void start_profile();

  /// `parent` is kNone at the top of a chain.
  Link add_node(LineId line, MeaningId attribute, bool is_global, Link parent) {
    nodes_.push_back({line, attribute, parent,
                      is_global || (parent != kNone && nodes_[parent].awaits_reference)});
    return static_cast<Link>(nodes_.size() - 1);
  }

  /// Hints that a line not seen before may become metadata.
  void expect(MeaningId attribute, std::string_view text) const {
    if (attribute < key_of_.size() && key_of_[attribute] != kNone) {
      builder_.expect_value(key_of_[attribute], text);
    }
  }

  /// For a chain that a record of measurements refers to.
  void note_reference(Link link) {
    if (link != kNone && nodes_[link].awaits_reference) {
      add_global_values(link);
    }
  }
  /// For an inline value of a global attribute in such a record.
  void note_value(MeaningId attribute, std::string_view text);

  /// A globals record overrides what came before it.
  void start_record() { ++record_; }
  void add_chain(Link link);
  void add_value(MeaningId attribute, std::string_view text);

  /// Empty if the profile does not have the key.
  std::string_view text_of(std::string_view key);
  /// Gives the metadata to the builder.
  void finish_profile();

 private:
  struct Node {
    LineId line;
    MeaningId attribute;
    Link parent;
    bool awaits_reference;  // It or an ancestor is global, and no record has referred to it yet.
  };
  struct Pair {
    KeyId key = kNone;
    Code value = kNone;
  };
  struct RememberedPair {
    MeaningId attribute = kNone;
    Pair pair;
  };
  struct Entry {
    std::uint64_t record = 0;  // The one that set it; none before `first_record_`.
    Code value = kNone;
  };

  Pair pair_of(const Node& node);
  Pair pair_of(MeaningId meaning, std::string_view text);
  void add_global_values(Link link);
  void set_unless_known(Pair pair);
  void set(Pair pair);

  EnsembleBuilder& builder_;
  Lines& lines_;
  const Meanings& meanings_;
  std::vector<Node> nodes_;
  std::vector<RememberedPair> pairs_;  // By line.
  std::vector<Entry> entries_;         // By key.
  std::vector<KeyId> key_of_;          // By attribute.
  std::vector<KeyId> keys_;
  std::uint64_t first_record_ = 0;
  std::uint64_t record_ = 0;
};

}  // namespace coppice::cali
