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
  // Profiles mostly give their nodes in the order in which an earlier one did.
  const NodeId next = latest_ + 1;
  if (next < size() && parents_[next] == parent && this->frame(next) == frame) {
    return latest_ = next;
  }
  const std::size_t known = strings_.size();
  FrameCodes codes{};
  std::size_t part = 0;
  for (const std::string_view text : {frame.name, frame.type, frame.module, frame.file}) {
    const Code last = latest_ < size() ? frames_[latest_][part] : kNone;
    codes[part++] = last != kNone && strings_.text(last) == text ? last : strings_.intern(text);
  }
  return latest_ = strings_.size() > known ? append(parent, codes) : add(parent, codes);
}

NodeId CallTree::add(NodeId parent, const FrameCodes& frame) {
  // A child comes after its parent, so the last node has none.
  if (parent + std::size_t{1} == size()) {
    return append(parent, frame);
  }
  update_index();
  const NodeId node = children_.find(hash_of(parent, frame), [&](NodeId known) {
    return parents_[known] == parent && frames_[known] == frame;
  });
  return node != kNone ? node : append(parent, frame);
}

NodeId CallTree::append(NodeId parent, const FrameCodes& frame) {
  const std::uint32_t depth = parent == kNone ? 0 : depths_[parent] + 1;
  if (depth >= kMaxDepth) {
    throw InputError(fmt::format("a call path is deeper than the limit of {} frames", kMaxDepth));
  }
  parents_.push_back(parent);
  depths_.push_back(depth);
  frames_.push_back(frame);
  return static_cast<NodeId>(size() - 1);
}

void CallTree::update_index() {
  constexpr NodeId kAhead = 16;
  children_.reserve(size());
  for (; indexed_ < size(); ++indexed_) {
    if (indexed_ + kAhead < size()) {
      children_.prefetch(hash_of(parents_[indexed_ + kAhead], frames_[indexed_ + kAhead]));
    }
    children_.insert(hash_of(parents_[indexed_], frames_[indexed_]), indexed_);
  }
}

std::vector<NodeId> CallTree::add(const CallTree& other) {
  return add(other, Mask(other.size(), 1));
}

std::vector<NodeId> CallTree::add(const CallTree& other, const Mask& keep) {
  std::vector<NodeId> ids(other.size(), kNone);
  const bool is_first = size() == 0;
  if (is_first) {
    strings_ = other.strings_;
  }
  for (NodeId node = 0; node < other.size(); ++node) {
    if (keep[node] != 0) {
      const NodeId parent = other.parent(node) == kNone ? kNone : ids[other.parent(node)];
      ids[node] = is_first ? append(parent, other.frames_[node]) : add(parent, other.frame(node));
    }
  }
  latest_ = kNone;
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
    std::sort(first, pending.end(), [&](NodeId left, NodeId right) {
      const int order = tree.name(right).compare(tree.name(left));
      return order != 0 ? order < 0 : tree.frame(right) < tree.frame(left);
    });
  };

  Reshaped result{.new_id = std::vector<NodeId>(tree.size(), kNone)};
  result.tree.strings_ = tree.strings_;
  push_family(0);
  while (!pending.empty()) {
    const NodeId node = pending.back();
    pending.pop_back();
    const NodeId parent = tree.parent(node);
    result.new_id[node] =
        result.tree.append(parent == kNone ? kNone : result.new_id[parent], tree.frames_[node]);
    push_family(std::size_t{node} + 1);
  }
  return result;
}

}  // namespace coppice
