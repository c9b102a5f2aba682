#pragma once

#include <cmath>
#include <map>
#include <string_view>

#include "coppice/model/builder.hpp"

namespace coppice {

/// A value that adds up: over repeated records, threads and nodes.
Metric amount(std::string_view name, std::string_view unit, Scope scope);
/// A value that does not, such as a peak or a ratio.
Metric level(std::string_view name, std::string_view unit, Combine combine);

/// How a reader builds one profile: values and metadata in any order, and then `finish`.
///
/// Values of one node, position and metric combine by the metric's rule. Adding a row's values one
/// after another, and a node's rows in the order of their positions, is fastest.
class ProfileDraft {
 public:
  explicit ProfileDraft(EnsembleBuilder& builder) : builder_(builder) {}

  /// Each of these throws InputError on text with a zero byte, which a result cannot hold.
  NodeId node(NodeId parent, const Frame& frame);
  MetricId metric(const Metric& metric, Type type = Type::real);
  /// A later value replaces an earlier one.
  void set_metadata(std::string_view key, std::string_view text, Kind kind = Kind::string);

  const CallTree& tree() const { return builder_.tree(kPerf); }

  /// The cell must be of the metric's type. With kNone for a node, it is outside every region.
  void add(NodeId node, const Position& position, MetricId metric, Cell value) {
    if (row_ == kNone || node != node_ || position != position_) {
      start_row(node, position);
    }
    add_to_row(metric, value);
  }
  /// For a metric of doubles. NaN is missing.
  void add_real(NodeId node, const Position& position, MetricId metric, double value) {
    if (!std::isnan(value)) {
      add(node, position, metric, Cell::of_real(value));
    }
  }

  /// The same in two steps, for those who have a row's values together.
  void start_row(NodeId node, const Position& position) {
    section_ = node == kNone ? kUnattributed : kPerf;
    row_ = builder_.add_row(section_, node == kNone ? EnsembleBuilder::kOutside : node, position);
    node_ = node;
    position_ = position;
  }
  void add_to_row(MetricId metric, Cell value) {
    Column& values = builder_.columns(section_)[metric].values;
    if (values.size() > row_) {
      start_row(node_, position_);
    }
    values.put(row_, value);
  }

  /// `hash` is of the profile's own bytes, and tells it from every other run.
  void finish(Origin origin, std::uint64_t hash);

 private:
  EnsembleBuilder& builder_;
  std::map<KeyId, Code> metadata_;
  NodeId node_ = kNone;  // These four are of the latest row.
  Section section_ = kPerf;
  Position position_;
  Row row_ = kNone;
};

}  // namespace coppice
