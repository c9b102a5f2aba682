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

void append_bits(std::string& bytes, std::uint64_t bits) {
  const auto letters = std::bit_cast<std::array<char, 8>>(bits);
  bytes.append(letters.data(), letters.size());
}

}  // namespace

Metric metric_called(std::string_view name, std::string_view unit) {
  const std::size_t alias = place_of(kAliases, name);
  Metric metric =
      cali::describe_metric(alias < kAliases.size() ? kAliases[alias].second : name, "", unit);
  metric.name = name;
  if (name.find("(inc)") != std::string_view::npos) {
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

std::uint32_t Sheet::add_column(const Metric& metric) {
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
  const bool is_label = std::find(kLabels.begin(), kLabels.end(), metric.name) != kLabels.end() ||
                        !cali::is_metric(metric.name);
  columns_.push_back({metric, hash_bytes(metric.name + '\n' + metric.unit),
                      key == kAxes.size() && !is_label, key});
  return static_cast<std::uint32_t>(columns_.size() - 1);
}

void Sheet::put_key(const Heading& heading, Number value) {
  const double real = value.real();
  if (heading.key == kAxes.size() || std::isnan(real)) {
    return;
  }
  if (value.type == Type::real && (real != std::trunc(real) || std::abs(real) > 0x1p53)) {
    throw InputError(fmt::format("the {} {} is no whole number", heading.metric.name, real));
  }
  const Axis axis = kAxes[heading.key].second;
  if (position_.on[axis] == Position::kAbsent || heading.key < keys_[axis]) {
    position_.on[axis] =
        value.type == Type::real ? static_cast<std::int64_t>(real) : value.cell.integer();
    keys_[axis] = heading.key;
  }
}

void Sheet::end_row(NodeId node, std::uint32_t profile) {
  const auto row = static_cast<Row>(rows_.size());
  if (profile >= profiles_.size()) {
    profiles_.resize(profile + std::size_t{1});
  }
  Ends& ends = profiles_[profile];
  (ends.first == kNone ? ends.first : rows_[ends.last].next) = row;
  ends.last = row;
  rows_.push_back({std::exchange(position_, {}), values_.size(), node, kNone});
}

std::span<const Sheet::Value> Sheet::values_of(Row row) const {
  return {values_.data() + (row == 0 ? 0 : rows_[row - 1].end), values_.data() + rows_[row].end};
}

void Sheet::write(ProfileDraft& draft, std::uint32_t profile) {
  for (Row row = first_row(profile); row != kNone; row = rows_[row].next) {
    for (const Value& value : values_of(row)) {
      Heading& heading = columns_[value.column];
      if (heading.id == kNone) {
        const bool is_real = heading.has_reals || (heading.has_naturals && heading.has_negatives);
        const Type whole = heading.has_naturals ? Type::natural : Type::integer;
        heading.type = is_real ? Type::real : whole;
        heading.id = draft.metric(heading.metric, heading.type);
      }
      draft.add(
          rows_[row].node, rows_[row].position, heading.id,
          heading.type == Type::real ? Cell::of_real(value.cell.as_real(value.type)) : value.cell);
    }
  }
}

std::uint64_t Sheet::hash_of_path(const CallTree& tree, NodeId node) {
  path_hashes_.resize(tree.size());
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
    words[0] = hash_of_path(tree, rows_[row].node);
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
  for (std::uint32_t profile = 0; profile < metadata.size(); ++profile) {
    std::uint64_t hash = hash_of_rows(draft.tree(), profile);
    for (const auto& [key, value] : metadata[profile]) {
      draft.set_metadata(key, value.first, value.second);
      hash += hash_bytes(key + '\0' + value.first);
    }
    write(draft, profile);
    origin.index = profile;
    draft.finish(origin, hash);
  }
}

}  // namespace coppice
