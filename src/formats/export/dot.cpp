#include <fmt/core.h>

#include <ostream>

#include "coppice/core/text.hpp"
#include "formats/export/writers.hpp"

namespace coppice {
namespace {

/// Graphviz gives a meaning to backslashes and to entities, and refuses very long strings.
std::string label_text(std::string_view name) {
  constexpr std::size_t kLongest = 1000;
  std::string text = printable(name.substr(0, kLongest)) + (name.size() > kLongest ? "..." : "");
  text = replaced(replaced(std::move(text), "\\", "\\\\"), "\"", "\\\"");
  return replaced(std::move(text), "&", "&amp;");
}

}  // namespace

void write_dot(std::ostream& out, const Export& what) {
  const CallTree& tree = what.ensemble.perf().tree;
  const Mask shown = nodes_shown(what);
  const std::string unit = what.unit.empty() ? "" : " " + label_text(what.unit);
  out << "digraph coppice {\n  label=\"" << label_text(what.title) << "\";\n  node [shape=box];\n";
  for (NodeId node = 0; node < tree.size(); ++node) {
    if (shown[node] == 0) {
      continue;
    }
    const double value = what.values[node];
    out << fmt::format("  n{} [label=\"{}{}\"];\n", node, label_text(tree.name(node)),
                       std::isnan(value) ? "" : fmt::format("\\n{:.6g}{}", value, unit));
    if (tree.parent(node) != kNone) {
      out << fmt::format("  n{} -> n{};\n", tree.parent(node), node);
    }
  }
  out << "}\n";
}

}  // namespace coppice
