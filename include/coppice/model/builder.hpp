#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <string_view>
#include <vector>

#include "coppice/model/ensemble.hpp"
#include "coppice/model/reconcile.hpp"

namespace coppice {

using MetricId = std::uint32_t;
using KeyId = std::uint32_t;

/// A row's rank, thread and step.
struct Position {
  static constexpr std::int64_t kAbsent = std::numeric_limits<std::int64_t>::min();

  std::array<std::int64_t, 3> on{kAbsent, kAbsent, kAbsent};

  auto operator<=>(const Position&) const = default;
};

/// The longest name of a metric or a metadata key, in bytes.
inline constexpr std::size_t kMaxNameLength = 4096;

/// Collects the profiles that one thread reads, whatever their format.
///
/// The ids of nodes, metrics, keys and values last as long as the builder, so a reader can keep
/// them from file to file. Those that no finished profile uses leave no trace in the ensemble.
class EnsembleBuilder {
 public:
  EnsembleBuilder();

  CallTree& tree(Section section) { return part_.sections[section].tree; }
  /// The only node of kUnattributed.
  static constexpr NodeId kOutside = 0;

  MetricId metric(const Metric& metric, Type type);
  /// As `metric`, for values that are discarded when their profile is finished.
  MetricId scratch_metric(const Metric& metric, Type type);
  KeyId key(std::string_view name);
  Code value(KeyId key, std::string_view text, Kind kind) {
    return part_.metadata.columns[key].values.intern(text, kind);
  }
  /// Hints that `value` will soon get this text, or `finish_profile` this path.
  void expect_value(KeyId key, std::string_view text) const {
    part_.metadata.columns[key].values.dictionary().prefetch(text);
  }
  void expect_path(std::string_view path) const;
  std::string_view text(KeyId key, Code value) const {
    return part_.metadata.columns[key].values.dictionary().text(value);
  }

  /// Adds a row to the profile being built. Rows may repeat: they combine when it is finished.
  Row add_row(Section section, NodeId node, const Position& position);
  /// Indexed by MetricId, until a metric is added. Put values in the latest row, once each.
  MetricColumn* columns(Section section) { return part_.sections[section].metrics.data(); }
  /// Moves this profile's values from a scratch metric to one that has none in it.
  void move_values(MetricId from, MetricId to);
  /// Once for each key and profile.
  void set_metadata(KeyId key, Code value) {
    part_.metadata.columns[key].values.put(profiles(), {value});
  }

  void finish_profile(const Origin& origin);

  /// How many profiles are finished.
  std::size_t profiles() const { return part_.profiles(); }
  /// Forgets the profile being built, and all finished ones but the first `profiles`.
  void roll_back(std::size_t profiles);
  /// Makes room for `factor` times the values so far.
  void expect_growth(double factor);

  /// The profiles in the order read, their rows unsorted: a part for `assemble`.
  Ensemble take() &&;

 private:
  /// A node's latest row.
  struct Visit {
    std::uint64_t profile = 0;
    Position position;
  };
  struct Progress {
    std::vector<Visit> visits;
    std::size_t first_row = 0;  // Of the profile being built.
    bool may_repeat = false;
  };

  void combine_repeated_rows(Section section);
  void start_profile();

  Ensemble part_;
  std::array<Progress, 3> progress_;
  std::uint64_t profiles_started_ = 1;
  std::map<Variant, MetricId> metric_ids_;
  std::vector<MetricId> scratch_metrics_;
  Dictionary keys_;
};

}  // namespace coppice
