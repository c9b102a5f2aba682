#include "formats/profile_draft.hpp"

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"

namespace coppice {
namespace {

void refuse_zero_bytes(std::initializer_list<std::string_view> texts) {
  for (const std::string_view text : texts) {
    if (!text.empty() && text.find('\0') != std::string_view::npos) {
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
