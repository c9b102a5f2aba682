#pragma once

// What nodes mean. A node's meaning follows from its own line and the meanings of its attribute
// and its parent, so it is worked out once for all the files that have it.

#include <array>
#include <optional>
#include <unordered_map>
#include <vector>

#include "coppice/formats/format.hpp"
#include "formats/cali/lines.hpp"

namespace coppice::cali {

using MeaningId = std::uint32_t;

enum class DataType : std::uint8_t { other, integer, natural, real, boolean };

/// The numbers that place a record.
enum Key : std::uint8_t { kMpiRank, kOmpThread, kPthread, kSnapshot, kIteration, kBlock, kKeys };
using Keys = std::array<std::int64_t, kKeys>;

/// What the values of an attribute are to coppice.
enum class Role : std::uint8_t {
  label,   // Of no use, unless it is run metadata.
  number,  // Hidden, or no metric.
  metric,
  key,
  frame,
  stack_frame,
  kernel,
  activity,
  channel,
  attribute_name,
  attribute_type,
  attribute_properties,
  attribute_alias,
  attribute_unit,
  attribute_adiak_type,
};

struct Attribute {
  Code name = kNone;
  Role role = Role::label;
  DataType type = DataType::other;
  Kind kind = Kind::string;  ///< As metadata.
  Key key = kKeys;
  bool is_hidden = false;
  bool is_global = false;
  bool is_scratch = false;  ///< Its metric lasts for one profile only.
  bool lacks_unit = false;  ///< Its metric's unit follows from the writer's version.
  Metric metric;
};

/// Where the rows of a record go.
struct Place {
  Section section = kPerf;
  NodeId node = kNone;
  Keys keys{};
};

class Meanings {
 public:
  /// Of no node at all: a root's parent.
  static constexpr MeaningId kNothing = kBuiltInNodes;

  /// The meanings of the built-in nodes are their ids.
  Meanings(EnsembleBuilder& builder, const ReadOptions& options);

  /// Of a node. `attribute` must be the meaning of an attribute.
  MeaningId of_node(LineId line, std::string_view value, MeaningId attribute, MeaningId parent);
  /// Of two references of one record.
  MeaningId joined(MeaningId first, MeaningId second);

  /// Null unless the node declares an attribute. Lasts until the next `of_node`.
  const Attribute* attribute(MeaningId id) const {
    return meanings_[id].attribute == kNone ? nullptr : &attributes_[meanings_[id].attribute];
  }
  /// Whether the node is one of those that describe an attribute.
  bool is_description(MeaningId id) const { return meanings_[id].description != kNone; }
  std::string_view name(const Attribute& attribute) const { return strings_.text(attribute.name); }

  const Place& place(MeaningId id) {
    if (meanings_[id].place.node == kNone) {
      find_place(meanings_[id]);
    }
    return meanings_[id].place;
  }

 private:
  /// What a chain of nodes says of the attributes declared below it.
  struct Description {
    DataType type = DataType::other;
    std::uint64_t properties = 0;
    Code alias = 0;
    Code unit = 0;
    Code adiak_type = 0;
  };
  /// What a chain of nodes says of the records that refer to it.
  struct Context {
    NodeId regions = kNone;
    NodeId stack = kNone;
    Code kernel = kNone;
    Code activity = kNone;
    bool is_timeseries = false;
  };
  struct Meaning {
    std::uint32_t description = kNone;
    std::uint32_t attribute = kNone;
    Context context;
    Place place;                     // Its node is found on first use.
    MeaningId last_partner = kNone;  // The latest `joined(this, last_partner)` gave `last_joined`.
    MeaningId last_joined = kNone;
  };
  /// The meaning that a node of the call tree first had as a frame, and what it followed from.
  struct FrameMeaning {
    MeaningId parent = kNone;
    Role role = Role::label;
    MeaningId result = kNone;
  };
  struct Derivation {
    std::array<std::uint32_t, 3> from;
    MeaningId result;
  };

  template <class Derive>
  MeaningId remembered(std::array<std::uint32_t, 3> from, const Derive& derive);
  MeaningId add(Meaning meaning);
  MeaningId describe(Role role, std::string_view value, MeaningId parent);
  MeaningId of_frame(Role role, std::string_view name, MeaningId parent);
  MeaningId extend(const Attribute& attribute, std::string_view value, MeaningId parent);
  Attribute declare(std::string_view name, const Description& description);
  NodeId below(NodeId top, NodeId path);
  void find_place(Meaning& meaning);

  EnsembleBuilder& builder_;
  ReadOptions options_;
  Dictionary strings_;  // Code 0 is the empty string.
  std::vector<Meaning> meanings_;
  std::vector<Description> descriptions_;
  std::vector<Attribute> attributes_;
  std::vector<Derivation> derivations_;
  HashIndex index_;
  std::vector<FrameMeaning> frames_;                  // By node.
  std::unordered_map<std::uint64_t, NodeId> copies_;  // What `below` gave, by top and path.
};

/// The role that an attribute has by its name alone.
std::optional<Role> role_named(std::string_view attribute);
/// The leaf under which a record of work on a GPU goes, if it is one.
std::optional<Frame> device_frame(std::string_view kernel, std::string_view activity);

/// The value of a key attribute. Throws InputError.
std::int64_t parse_key(std::string_view value, std::string_view name);

}  // namespace coppice::cali
