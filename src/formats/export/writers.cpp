#include "formats/export/writers.hpp"

#include <array>

namespace coppice {

std::span<const Exporter> exporters() {
  using Holds = Exporter::Holds;
  static constexpr std::array kExporters{
      Exporter{"thicket-json", Holds::rows, write_thicket_json},
      Exporter{"folded", Holds::stacks, write_folded},
      Exporter{"speedscope", Holds::stacks, write_speedscope},
      Exporter{"dot", Holds::tree, write_dot},
      Exporter{"extrap", Holds::profiles, write_extrap},
  };
  return kExporters;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  std::string result;
  std::size_t start = 0;
  for (std::size_t at = 0; (at = text.find(from, start)) != std::string::npos;) {
    result.append(text, start, at - start).append(to);
    start = at + from.size();
  }
  return start == 0 ? std::move(text) : std::move(result.append(text, start));
}

Mask nodes_shown(const Export& what) {
  Mask has_value(what.values.size());
  for (NodeId node = 0; node < has_value.size(); ++node) {
    has_value[node] = std::isnan(what.values[node]) ? 0 : 1;
  }
  return what.ensemble.perf().tree.with_ancestors(std::move(has_value));
}

const std::string& PathText::of(NodeId node) {
  const auto is_open = [&](NodeId any) {
    return tree_.depth(any) < open_.size() && open_[tree_.depth(any)].first == any;
  };
  for (; node != kNone && !is_open(node); node = tree_.parent(node)) {
    missing_.push_back(node);
  }
  open_.resize(node == kNone ? 0 : tree_.depth(node) + 1);
  text_.resize(open_.empty() ? 0 : open_.back().second);
  for (; !missing_.empty(); missing_.pop_back()) {
    text_.append(open_.empty() ? "" : separator_).append(word_(missing_.back()));
    open_.emplace_back(missing_.back(), text_.size());
  }
  return text_;
}

}  // namespace coppice
