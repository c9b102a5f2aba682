#include "formats/profile_draft.hpp"

#include <cmath>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"

namespace coppice {
namespace {

void refuse_zero_bytes(std::initializer_list<std::string_view> texts) {
  for (const std::string_view text : texts) {
    if (text.find('\0') != std::string_view::npos) {
      throw InputError(in_quotes(text) + " holds a zero byte; the file is damaged");
    }
  }
}

}  // namespace

Metric amount(std::string_view name, std::string_view unit, Scope scope) {
  return {.name = std::string(name), .unit = std::string(unit), .scope = scope};
}

Metric level(std::string_view name, std::string_view unit, Combine combine) {
  return {.name = std::string(name),
          .unit = std::string(unit),
          .scope = Scope::neither,
          .combine = combine,
          .additive = false};
}

NodeId ProfileDraft::node(NodeId parent, const Frame& frame) {
  refuse_zero_bytes({frame.name, frame.type, frame.module, frame.file});
  return builder_.tree(kPerf).add(parent, frame);
}

MetricId ProfileDraft::metric(const Metric& metric, Type type) {
  refuse_zero_bytes({metric.name, metric.alias, metric.unit});
  return builder_.metric(metric, type);
}

void ProfileDraft::set_metadata(std::string_view key, std::string_view text, Kind kind) {
  refuse_zero_bytes({key, text});
  const KeyId id = builder_.key(key);
  metadata_[id] = builder_.value(id, text, kind);
}

void ProfileDraft::add(NodeId node, const Position& position, MetricId metric, Cell value) {
  const Section section = node == kNone ? kUnattributed : kPerf;
  Column& values = builder_.columns(section)[metric].values;
  const bool is_set = values.count() > 0 && values.row_of(values.count() - 1) == row_;
  if (row_ == kNone || node != node_ || position != position_ || is_set) {
    row_ = builder_.add_row(section, node == kNone ? EnsembleBuilder::kOutside : node, position);
    node_ = node;
    position_ = position;
  }
  values.put(row_, value);
}

void ProfileDraft::add_real(NodeId node, const Position& position, MetricId metric, double value) {
  if (!std::isnan(value)) {
    add(node, position, metric, Cell::of_real(value));
  }
}

void ProfileDraft::finish(Origin origin, std::uint64_t hash) {
  for (const auto& [key, value] : metadata_) {
    builder_.set_metadata(key, value);
  }
  origin.hash = hash;
  builder_.finish_profile(origin);
  metadata_.clear();
  row_ = kNone;
}

}  // namespace coppice
