#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>

namespace coppice {

/// Builds the text of one .cali file, laid out as Caliper 2.11 does it.
class CaliWriter {
 public:
  /// Of a node, or of the node that defines an attribute.
  using Id = std::uint64_t;
  static constexpr Id kNoParent = ~Id{0};

  /// Numbered as the built-in nodes that stand for them.
  enum class Type : std::uint8_t { integer = 1, natural = 2, text = 3, real = 5 };

  /// What an attribute is for, as the property bits that Caliper gives such attributes.
  enum class Role : std::uint16_t {
    label = 64,
    metric = 65,
    key = 77,  ///< Tells records of one path apart, as `mpi.rank` does.
    hidden = 193,
    region = 276,
    global = 1612,
  };

  struct Attribute {
    std::string_view name;
    Type type = Type::text;
    Role role = Role::label;
    std::string_view alias;
    std::string_view unit;
    std::string_view adiak_type;
  };

  /// A value within a record. Reals are written with six decimals.
  struct Entry {
    Id attribute = 0;
    std::variant<double, std::uint64_t> value;
  };

  /// Define each name once.
  Id define(const Attribute& attribute);
  /// Control characters other than newlines are dropped from names and values: the format has no
  /// way to write them.
  Id add_node(Id attribute, std::string_view value, Id parent = kNoParent);
  void add_record(std::span<const Id> nodes, std::span<const Entry> entries);
  /// Ends the file with its metadata, which is these nodes and their ancestors.
  std::string finish(std::span<const Id> nodes) &&;

 private:
  /// A node that describes attributes, shared by all that it fits.
  Id description(Id attribute, std::string_view value, Id parent);
  /// As `description`, for one of Caliper's own attributes; `parent` itself if `value` is empty.
  Id note(Id& attribute, std::string_view name, std::string_view value, Id parent);
  void put_references(std::span<const Id> nodes);
  void put(std::uint64_t number);
  void put(double number);

  std::string text_;
  Id next_id_ = 100;  // Ids below 12 are built in; most in real files have three digits.
  std::map<std::tuple<Id, Id, std::string>, Id> descriptions_;
  Id alias_attribute_ = 0;
  Id unit_attribute_ = 0;
  Id adiak_type_attribute_ = 0;
};

}  // namespace coppice
