#include "formats/cali/meanings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/text.hpp"
#include "formats/cali/metrics.hpp"

namespace coppice::cali {
namespace {

// Bits of `cali.attribute.prop`, from cali_types.h.
constexpr std::uint64_t kHidden = 128;
constexpr std::uint64_t kNested = 256;
constexpr std::uint64_t kGlobal = 512;

constexpr std::array<std::pair<std::string_view, Role>, 13> kRoles{{
    {"cali.attribute.name", Role::attribute_name},
    {"cali.attribute.type", Role::attribute_type},
    {"cali.attribute.prop", Role::attribute_properties},
    {"attribute.alias", Role::attribute_alias},
    {"attribute.unit", Role::attribute_unit},
    {"time.unit", Role::attribute_unit},
    {"adiak.type", Role::attribute_adiak_type},
    {"source.function#callpath.address", Role::stack_frame},
    {"cupti.kernel.name", Role::kernel},
    {"rocm.kernel.name", Role::kernel},
    {"cupti.activity.kind", Role::activity},
    {"rocm.activity", Role::activity},
    {"spot.channel", Role::channel},
}};

constexpr std::array<std::string_view, kKeys> kKeyNames{
    "mpi.rank", "omp.thread.id", "pthread.id", "timeseries.snapshot", "loop.start_iteration",
    "block"};

DataType data_type(std::string_view name) {
  if (name == "int" || name == "uint") {
    return name == "int" ? DataType::integer : DataType::natural;
  }
  if (name == "double" || name == "bool") {
    return name == "double" ? DataType::real : DataType::boolean;
  }
  return DataType::other;
}

Kind kind_of(DataType type, std::string_view adiak_type) {
  switch (type) {
    case DataType::integer:
      return adiak_type == "date" ? Kind::date : Kind::integer;
    case DataType::natural:
      return adiak_type == "date" ? Kind::date : Kind::natural;
    case DataType::real:
      return Kind::real;
    case DataType::boolean:
      return Kind::boolean;
    default:
      return adiak_type.starts_with("set of") || adiak_type.starts_with("list of") ? Kind::list
                                                                                   : Kind::string;
  }
}

}  // namespace

std::optional<Role> role_named(std::string_view attribute) {
  const auto* found = std::find_if(kRoles.begin(), kRoles.end(),
                                   [&](const auto& known) { return known.first == attribute; });
  return found != kRoles.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Frame> device_frame(std::string_view kernel, std::string_view activity) {
  if (!kernel.empty()) {
    return Frame{.name = kernel, .type = "kernel"};
  }
  return activity.empty() ? std::nullopt : std::optional(Frame{.name = activity, .type = activity});
}

std::int64_t parse_key(std::string_view value, std::string_view name) {
  if (const std::optional<std::int64_t> key = parse_integer(value)) {
    return *key;
  }
  if (const std::optional<std::uint64_t> key = parse_natural(value)) {
    return static_cast<std::int64_t>(*key);
  }
  damaged(
      fmt::format("{} is not a whole number, as {} must be", in_quotes(value), in_quotes(name)));
}

Meanings::Meanings(EnsembleBuilder& builder, const ReadOptions& options)
    : builder_(builder), options_(options) {
  strings_.intern("");
  Meaning nothing;
  nothing.place.keys.fill(Position::kAbsent);
  meanings_.assign(kBuiltInNodes + 1, nothing);
  const auto set = [&](MeaningId id, Role role, std::string_view value, MeaningId parent) {
    const MeaningId made = describe(role, value, parent);
    meanings_[id] = meanings_[made];
  };
  MeaningId id = 0;
  for (const char* type : {"usr", "int", "uint", "string", "addr", "double", "bool", "type"}) {
    set(id++, Role::attribute_type, type, kNothing);
  }
  set(8, Role::attribute_name, "cali.attribute.name", 3);
  set(9, Role::attribute_name, "cali.attribute.type", 7);
  set(10, Role::attribute_name, "cali.attribute.prop", 1);
  set(11, Role::attribute_type, "ptr", kNothing);
}

template <class Derive>
MeaningId Meanings::remembered(std::array<std::uint32_t, 3> from, const Derive& derive) {
  const std::uint64_t hash = hash_with(hash_with(hash_with(0, from[0]), from[1]), from[2]);
  const std::uint32_t known =
      index_.find(hash, [&](std::uint32_t id) { return derivations_[id].from == from; });
  if (known != kNone) {
    return derivations_[known].result;
  }
  const MeaningId result = derive();
  index_.insert(hash, static_cast<std::uint32_t>(derivations_.size()));
  derivations_.push_back({from, result});
  return result;
}

MeaningId Meanings::add(Meaning meaning) {
  meaning.place.node = meaning.last_partner = kNone;
  meanings_.push_back(meaning);
  return static_cast<MeaningId>(meanings_.size() - 1);
}

MeaningId Meanings::of_node(LineId line, std::string_view value, MeaningId attribute,
                            MeaningId parent) {
  const Attribute& own = *this->attribute(attribute);
  if (own.role <= Role::metric && meanings_[parent].attribute == kNone) {
    return parent;
  }
  if ((own.role == Role::frame || own.role == Role::stack_frame) && !is_description(parent)) {
    return of_frame(own.role, value, parent);
  }
  return remembered({line, attribute, parent}, [&] {
    const bool describes = own.role >= Role::attribute_name || is_description(parent);
    return describes ? describe(own.role, value, parent) : extend(own, value, parent);
  });
}

MeaningId Meanings::describe(Role role, std::string_view value, MeaningId parent) {
  Meaning meaning = meanings_[parent];
  Description description =
      is_description(parent) ? descriptions_[meaning.description] : Description{};
  meaning.attribute = kNone;
  if (role == Role::attribute_name) {
    if (!is_description(parent)) {
      damaged(fmt::format("the attribute {} has no type", in_quotes(value)));
    }
    meaning.attribute = static_cast<std::uint32_t>(attributes_.size());
    attributes_.push_back(declare(value, description));
  } else if (role == Role::attribute_type) {
    description.type = data_type(value);
  } else if (role == Role::attribute_properties) {
    description.properties = parse_key(value, "cali.attribute.prop");
  } else if (role == Role::attribute_alias) {
    description.alias = strings_.intern(value);
  } else if (role == Role::attribute_unit) {
    description.unit = strings_.intern(value);
  } else if (role == Role::attribute_adiak_type) {
    description.adiak_type = strings_.intern(value);
  }
  meaning.description = static_cast<std::uint32_t>(descriptions_.size());
  descriptions_.push_back(description);
  return add(meaning);
}

Attribute Meanings::declare(std::string_view name, const Description& description) {
  Attribute attribute{.name = strings_.intern(name),
                      .type = description.type,
                      .kind = kind_of(description.type, strings_.text(description.adiak_type)),
                      .is_hidden = (description.properties & kHidden) != 0,
                      .is_global = (description.properties & kGlobal) != 0};
  const bool is_whole = attribute.type == DataType::integer || attribute.type == DataType::natural;
  const auto* key = std::find(kKeyNames.begin(), kKeyNames.end(), name);
  constexpr std::string_view kWeight = "avg.count#";

  if (const std::optional<Role> role = role_named(name)) {
    attribute.role = *role;
  } else if ((description.properties & kNested) != 0 && !attribute.is_hidden) {
    attribute.role = Role::frame;
  } else if (attribute.is_global || (!is_whole && attribute.type != DataType::real)) {
    attribute.role = Role::label;
  } else if (key != kKeyNames.end() && is_whole) {
    attribute.role = Role::key;
    attribute.key = static_cast<Key>(key - kKeyNames.begin());
  } else if (attribute.is_hidden && name.starts_with(kWeight)) {
    attribute.role = Role::metric;
    attribute.is_scratch = true;
    attribute.metric.name = record_weight_name("avg#" + std::string(name.substr(kWeight.size())));
  } else if (attribute.is_hidden || !is_metric(name)) {
    attribute.role = Role::number;
  } else {
    attribute.role = Role::metric;
    attribute.metric =
        describe_metric(name, strings_.text(description.alias), strings_.text(description.unit));
    attribute.is_scratch = attribute.lacks_unit = unit_depends_on_version(attribute.metric);
  }
  return attribute;
}

/// Remembered by call path, not by line: large trees keep their paths from run to run, but not
/// their ids.
MeaningId Meanings::of_frame(Role role, std::string_view name, MeaningId parent) {
  const auto path = role == Role::frame ? &Context::regions : &Context::stack;
  const NodeId above = meanings_[parent].context.*path;
  CallTree& tree = builder_.tree(kPerf);
  const NodeId node = tree.add(above, {.name = name});

  frames_.resize(tree.size());
  FrameMeaning& known = frames_[node];
  const auto derive = [&] {
    Meaning meaning = meanings_[parent];
    meaning.context.*path = node;
    return add(meaning);
  };
  if (known.result == kNone) {
    known = {parent, role, derive()};
  }
  if (known.parent == parent && known.role == role) {
    return known.result;
  }
  // No line has an id this close to kNone.
  return remembered({kNone - static_cast<std::uint32_t>(role), node, parent}, derive);
}

MeaningId Meanings::extend(const Attribute& attribute, std::string_view value, MeaningId parent) {
  Meaning meaning = meanings_[parent];
  Context& context = meaning.context;
  if (attribute.role == Role::kernel) {
    context.kernel = strings_.intern(value);
  } else if (attribute.role == Role::activity) {
    context.activity = strings_.intern(value);
  } else if (attribute.role == Role::channel) {
    context.is_timeseries = value == "timeseries";
  } else if (attribute.role == Role::key) {
    meaning.place.keys[attribute.key] = parse_key(value, name(attribute));
  }
  return add(meaning);
}

MeaningId Meanings::joined(MeaningId first, MeaningId second) {
  if (first == kNothing || second == kNothing) {
    return first == kNothing ? second : first;
  }
  if (meanings_[first].last_partner == second) {
    return meanings_[first].last_joined;
  }
  const MeaningId result = remembered({kNone, first, second}, [&] {
    Meaning meaning = meanings_[first];
    Context& context = meaning.context;
    const Context& other = meanings_[second].context;
    context.regions = below(context.regions, other.regions);
    context.stack = below(context.stack, other.stack);
    context.kernel = other.kernel != kNone ? other.kernel : context.kernel;
    context.activity = other.activity != kNone ? other.activity : context.activity;
    context.is_timeseries |= other.is_timeseries;
    for (std::size_t key = 0; key < kKeys; ++key) {
      if (meanings_[second].place.keys[key] != Position::kAbsent) {
        meaning.place.keys[key] = meanings_[second].place.keys[key];
      }
    }
    return add(meaning);
  });
  meanings_[first].last_partner = second;
  meanings_[first].last_joined = result;
  return result;
}

NodeId Meanings::below(NodeId top, NodeId path) {
  if (top == kNone || path == kNone) {
    return top == kNone ? path : top;
  }
  CallTree& tree = builder_.tree(kPerf);
  const auto key_of = [top](NodeId node) { return std::uint64_t{top} << 32U | node; };
  std::vector<NodeId> fresh;
  for (; path != kNone && !copies_.contains(key_of(path)); path = tree.parent(path)) {
    fresh.push_back(path);
  }
  NodeId copy = path == kNone ? top : copies_[key_of(path)];
  for (; !fresh.empty(); fresh.pop_back()) {
    const std::string name(tree.name(fresh.back()));
    copy = copies_[key_of(fresh.back())] = tree.add(copy, {.name = name});
  }
  return copy;
}

void Meanings::find_place(Meaning& meaning) {
  const Context& context = meaning.context;
  CallTree& tree = builder_.tree(kPerf);
  Place& place = meaning.place;
  const auto text_of = [&](Code code) { return strings_.text(code == kNone ? 0 : code); };
  place.section = kPerf;
  place.node = context.stack == kNone || options_.prefer_regions ? context.regions : context.stack;
  if (context.is_timeseries) {
    const std::string loop = place.node == kNone ? "" : tree.path(place.node);
    place.section = kTimeseries;
    place.node = builder_.tree(kTimeseries).add(kNone, {.name = loop});
  } else if (const auto leaf = device_frame(text_of(context.kernel), text_of(context.activity))) {
    place.node = tree.add(place.node, *leaf);
  } else if (place.node == kNone) {
    place.section = kUnattributed;
    place.node = EnsembleBuilder::kOutside;
  }
}

}  // namespace coppice::cali
