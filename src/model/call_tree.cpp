#include "coppice/model/call_tree.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "coppice/core/error.hpp"

namespace coppice {
namespace {

std::uint64_t hash_of(NodeId parent, const std::array<Code, 4>& frame) {
  std::uint64_t hash = hash_with(0, parent);
  for (const Code code : frame) {
    hash = hash_with(hash, code);
  }
  return hash;
}

}  // namespace

NodeId CallTree::add(NodeId parent, const Frame& frame) {
  return add(parent, FrameCodes{strings_.intern(frame.name), strings_.intern(frame.type),
                                strings_.intern(frame.module), strings_.intern(frame.file)});
}

NodeId CallTree::add(NodeId parent, const FrameCodes& frame) {
  const std::uint64_t hash = hash_of(parent, frame);
  NodeId node = children_.find(
      hash, [&](NodeId known) { return parents_[known] == parent && frames_[known] == frame; });
  if (node == kNone) {
    const std::uint32_t depth = parent == kNone ? 0 : depths_[parent] + 1;
    if (depth >= kMaxDepth) {
      throw InputError(fmt::format("a call path is deeper than the limit of {} frames", kMaxDepth));
    }
    node = static_cast<NodeId>(size());
    parents_.push_back(parent);
    depths_.push_back(depth);
    frames_.push_back(frame);
    children_.insert(hash, node);
  }
  return node;
}

std::vector<NodeId> CallTree::add(const CallTree& other) {
  std::vector<Code> codes(other.strings_.size());
  for (Code code = 0; code < codes.size(); ++code) {
    codes[code] = strings_.intern(other.strings_.text(code));
  }
  std::vector<NodeId> ids(other.size());
  for (NodeId node = 0; node < other.size(); ++node) {
    FrameCodes frame = other.frames_[node];
    for (Code& code : frame) {
      code = codes[code];
    }
    ids[node] = add(other.parent(node) == kNone ? kNone : ids[other.parent(node)], frame);
  }
  return ids;
}

Frame CallTree::frame(NodeId node) const {
  const auto& [name, type, module, file] = frames_[node];
  return {strings_.text(name), strings_.text(type), strings_.text(module), strings_.text(file)};
}

std::vector<std::string_view> CallTree::names(NodeId node) const {
  std::vector<std::string_view> names(depth(node) + 1);
  for (; node != kNone; node = parent(node)) {
    names[depth(node)] = name(node);
  }
  return names;
}

std::string CallTree::path(NodeId node) const {
  return fmt::format("{}", fmt::join(names(node), " > "));
}

Mask CallTree::leaves() const {
  Mask leaves(size(), 1);
  for (const NodeId parent : parents_) {
    if (parent != kNone) {
      leaves[parent] = 0;
    }
  }
  return leaves;
}

Mask CallTree::with_ancestors(Mask nodes) const {
  for (std::size_t node = size(); node-- > 0;) {
    if (nodes[node] != 0 && parents_[node] != kNone) {
      nodes[parents_[node]] = 1;
    }
  }
  return nodes;
}

void CallTree::rebuild_index() {
  children_ = {};
  for (NodeId node = 0; node < size(); ++node) {
    children_.insert(hash_of(parents_[node], frames_[node]), node);
  }
}

Reshaped canonical(const CallTree& tree, const Mask& keep) {
  const Mask kept = tree.with_ancestors(keep);

  // Lists each family's members together. Family 0 is the roots, family n + 1 the children of n.
  Buffer<std::uint32_t> family(tree.size());
  Buffer<Row> members;
  std::vector<std::ptrdiff_t> starts(tree.size() + 2);
  for (NodeId node = 0; node < tree.size(); ++node) {
    family[node] = tree.parent(node) + 1;
    if (kept[node] != 0) {
      members.push_back(node);
      ++starts[family[node] + 1];
    }
  }
  sort_rows(members, family);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  std::vector<NodeId> pending;
  const auto push_family = [&](std::size_t which) {
    const auto first = pending.insert(pending.end(), members.begin() + starts[which],
                                      members.begin() + starts[which + 1]);
    std::sort(first, pending.end(),
              [&](NodeId left, NodeId right) { return tree.frame(right) < tree.frame(left); });
  };

  Reshaped result{.new_id = std::vector<NodeId>(tree.size(), kNone)};
  push_family(0);
  while (!pending.empty()) {
    const NodeId node = pending.back();
    pending.pop_back();
    const NodeId parent = tree.parent(node);
    result.new_id[node] =
        result.tree.add(parent == kNone ? kNone : result.new_id[parent], tree.frame(node));
    push_family(std::size_t{node} + 1);
  }
  return result;
}

}  // namespace coppice
