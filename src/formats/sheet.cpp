#include "formats/sheet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "coppice/core/error.hpp"
#include "formats/cali/metrics.hpp"

namespace coppice {
namespace {

/// Of two names for one axis, the earlier counts.
constexpr std::array<std::pair<std::string_view, Axis>, 8> kAxes{{
    {"rank", kRank},
    {"mpi.rank", kRank},
    {"thread", kThread},
    {"omp.thread.id", kThread},
    {"pthread.id", kThread},
    {"step", kStep},
    {"timeseries.snapshot", kStep},
    {"loop.start_iteration", kStep},
}};

constexpr std::array<std::string_view, 6> kLabels{"Node order", "nid",  "_hatchet_nid",
                                                  "depth",      "line", "_missing_node"};

/// Caliper's aliases whose meaning their words do not give, and a native name that means the same.
constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kAliases{{
    {"Min time/rank", "min#inclusive#sum#time"},
    {"Max time/rank", "max#inclusive#sum#time"},
    {"Avg time/rank", "avg#inclusive#sum#time"},
    {"Total time", "sum#inclusive#sum#time"},
    {"Min time/rank (exc)", "min#sum#time"},
    {"Max time/rank (exc)", "max#sum#time"},
    {"Avg time/rank (exc)", "avg#sum#time"},
    {"Total time (exc)", "sum#sum#time"},
    {"Calls/rank (min)", "min#sum#count"},
    {"Calls/rank (max)", "max#sum#count"},
    {"Calls/rank (avg)", "avg#sum#count"},
    {"Variance time/rank", "variance#inclusive#sum#time"},
}};

template <class Pairs>
std::size_t place_of(const Pairs& pairs, std::string_view name) {
  return std::find_if(pairs.begin(), pairs.end(), [&](auto pair) { return pair.first == name; }) -
         pairs.begin();
}

/// The operator that a name such as `Max time/visit` or `Msg size (min)` tells of, with its `#`.
std::string operator_in(std::string_view name) {
  const std::string words = lowered(name);
  for (const std::string word : {"min", "max", "avg"}) {
    if (words.starts_with(word + " ") || words.ends_with("(" + word + ")")) {
      return word + "#";
    }
  }
  return name.find("HWM") != std::string_view::npos ? "max#" : "";
}

void append_bits(std::string& bytes, std::uint64_t bits) {
  const auto letters = std::bit_cast<std::array<char, 8>>(bits);
  bytes.append(letters.data(), letters.size());
}

}  // namespace

Metric metric_called(std::string_view name, std::string_view unit) {
  const std::size_t alias = place_of(kAliases, name);
  const std::string told = alias < kAliases.size() ? "" : operator_in(name);
  Metric metric = cali::describe_metric(
      told + std::string(alias < kAliases.size() ? kAliases[alias].second : name), "", unit);
  metric.name = name;
  metric.weight = told.empty() ? metric.weight : "";
  if (name.find("(inc)") != std::string_view::npos || name.ends_with(" (I)")) {
    metric.scope = Scope::inclusive;
  } else if (name.find("(exc)") != std::string_view::npos && metric.scope == Scope::inclusive) {
    metric.scope = Scope::exclusive;
  }
  return metric;
}

std::optional<Axis> Sheet::axis_called(std::string_view name) {
  const std::size_t key = place_of(kAxes, name);
  return key < kAxes.size() ? std::optional(kAxes[key].second) : std::nullopt;
}

std::uint32_t Sheet::add_column(const Metric& metric, Labels labels) {
  if (columns_.size() == kMostColumns) {
    throw InputError(fmt::format("there are more than the limit of {} columns", kMostColumns));
  }
  if (metric.name.empty() || metric.name.size() > kMaxNameLength ||
      metric.name.find('\0') != std::string::npos) {
    throw InputError(
        fmt::format("the name of a column, {}, must have 1 to {} bytes, none of them zero",
                    in_quotes(metric.name), kMaxNameLength));
  }
  const std::size_t key = place_of(kAxes, metric.name);
  const bool is_label = labels == Labels::by_name &&
                        (std::find(kLabels.begin(), kLabels.end(), metric.name) != kLabels.end() ||
                         !cali::is_metric(metric.name));
  columns_.push_back({metric, hash_bytes(metric.name + '\n' + metric.unit),
                      key == kAxes.size() && !is_label, axis_called(metric.name), key});
  return static_cast<std::uint32_t>(columns_.size() - 1);
}

std::int64_t Sheet::whole_key(const Heading& heading, double key) {
  if (std::isnan(key)) {
    return Position::kAbsent;
  }
  if (key != std::trunc(key) || std::abs(key) > 0x1p53) {
    throw InputError(fmt::format("the {} {} is no whole number", heading.metric.name, key));
  }
  return static_cast<std::int64_t>(key);
}

void Sheet::reserve(std::size_t rows, std::size_t values) {
  rows_.reserve(rows);
  values_.reserve(values);
}

void Sheet::end_row(NodeId node, std::uint32_t profile) {
  const auto row = static_cast<Row>(rows_.size());
  if (profile >= profiles_.size()) {
    profiles_.resize(profile + std::size_t{1});
  }
  Ends& ends = profiles_[profile];
  (ends.first == kNone ? ends.first : rows_[ends.last].next) = row;
  ends.last = row;
  Line& line = rows_.emplace_back();
  for (std::size_t axis = 0; axis < position_.on.size(); ++axis) {
    line.position.on[axis] = std::exchange(position_.on[axis], Position::kAbsent);
  }
  line.end = values_.size();
  line.node = node;
  line.next = kNone;
}

std::span<const Sheet::Value> Sheet::values_of(Row row) const {
  return {values_.data() + (row == 0 ? 0 : rows_[row - 1].end), values_.data() + rows_[row].end};
}

void Sheet::choose_types() {
  for (Heading& heading : columns_) {
    const bool is_real = heading.has_reals || (heading.has_naturals && heading.has_negatives);
    const Type whole = heading.has_naturals ? Type::natural : Type::integer;
    const Type type = is_real ? Type::real : whole;
    heading.id = std::exchange(heading.type, type) == type ? heading.id : kNone;
  }
}

void Sheet::write_rows(ProfileDraft& draft, std::uint32_t profile) {
  for (Row row = first_row(profile); row != kNone; row = rows_[row].next) {
    const std::span<const Value> values = values_of(row);
    if (!values.empty()) {
      draft.start_row(rows_[row].node, rows_[row].position);
    }
    for (const Value& value : values) {
      Heading& heading = columns_[value.column];
      if (heading.id == kNone) {
        heading.id = draft.metric(heading.metric, heading.type);
      }
      draft.add_to_row(heading.id, heading.type == Type::real
                                       ? Cell::of_real(value.cell.as_real(value.type))
                                       : value.cell);
    }
  }
}

void Sheet::write(ProfileDraft& draft) {
  choose_types();
  write_rows(draft, 0);
  rows_.clear();
  values_.clear();
  profiles_.clear();
}

std::uint64_t Sheet::hash_of_path(const CallTree& tree, NodeId node) {
  const auto known = [&](NodeId any) { return any == kNone ? 1 : path_hashes_[any]; };
  std::vector<NodeId> unknown;
  for (NodeId above = node; known(above) == 0; above = tree.parent(above)) {
    unknown.push_back(above);
  }
  for (; !unknown.empty(); unknown.pop_back()) {
    std::string bytes;
    append_bits(bytes, known(tree.parent(unknown.back())));
    path_hashes_[unknown.back()] = hash_bytes(bytes.append(tree.name(unknown.back()))) | 1U;
  }
  return known(node);
}

std::uint64_t Sheet::hash_of_rows(const CallTree& tree, std::uint32_t profile) {
  // A sum, since the order of rows and of columns is no part of a profile.
  std::uint64_t sum = 0;
  std::array<std::uint64_t, 6> words{};
  for (Row row = first_row(profile); row != kNone; row = rows_[row].next) {
    const NodeId node = rows_[row].node;
    words[0] =
        node != kNone && path_hashes_[node] != 0 ? path_hashes_[node] : hash_of_path(tree, node);
    std::copy(rows_[row].position.on.begin(), rows_[row].position.on.end(), words.begin() + 1);
    for (const Value& value : values_of(row)) {
      words[4] = columns_[value.column].hash;
      words[5] = Cell::of_real(value.cell.as_real(value.type)).bits;
      sum += hash_bytes({reinterpret_cast<const char*>(words.data()), sizeof words});
    }
  }
  return sum;
}

void Sheet::finish_each(ProfileDraft& draft, Origin origin,
                        std::span<const std::vector<Fact>> metadata) {
  choose_types();
  path_hashes_.resize(draft.tree().size());
  for (std::uint32_t profile = 0; profile < metadata.size(); ++profile) {
    std::uint64_t hash = hash_of_rows(draft.tree(), profile);
    for (const auto& [key, value] : metadata[profile]) {
      draft.set_metadata(key, value.first, value.second);
      hash += hash_bytes(key + '\0' + value.first);
    }
    write_rows(draft, profile);
    origin.index = profile;
    draft.finish(origin, hash);
  }
}

}  // namespace coppice
