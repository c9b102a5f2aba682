#pragma once

#include <cmath>
#include <functional>

#include "coppice/formats/export.hpp"

namespace coppice {

void write_dot(std::ostream& out, const Export& what);
void write_extrap(std::ostream& out, const Export& what);
void write_folded(std::ostream& out, const Export& what);
void write_speedscope(std::ostream& out, const Export& what);
void write_thicket_json(std::ostream& out, const Export& what);

/// `text` with every `from` replaced.
std::string replaced(std::string text, std::string_view from, std::string_view to);

/// Marks the nodes that have a value, and their ancestors.
Mask nodes_shown(const Export& what);

/// Gives the paths of nodes whose ids ascend, as their words between separators.
class PathText {
 public:
  PathText(const CallTree& tree, std::string_view separator,
           std::function<std::string(NodeId)> word)
      : tree_(tree), separator_(separator), word_(std::move(word)) {}

  const std::string& of(NodeId node);

 private:
  const CallTree& tree_;
  std::string_view separator_;
  std::function<std::string(NodeId)> word_;
  std::string text_;
  std::vector<std::pair<NodeId, std::size_t>> open_;  // The nodes in `text_`, and where each ends.
  std::vector<NodeId> missing_;
};

}  // namespace coppice
