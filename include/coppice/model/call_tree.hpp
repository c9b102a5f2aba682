#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/core/arrange.hpp"
#include "coppice/core/dictionary.hpp"
#include "coppice/core/ids.hpp"

namespace coppice {

/// What tells a node from its siblings.
struct Frame {
  std::string_view name;
  std::string_view type = "function";
  std::string_view module;
  std::string_view file;

  auto operator<=>(const Frame&) const = default;
};

/// The deepest call path that coppice reads.
inline constexpr std::uint32_t kMaxDepth = 100'000;

struct Reshaped;

/// A forest of frames. A parent's id is always below its children's; kNone is the parent of a root.
///
/// The tree of an ensemble is canonical: numbered in preorder, siblings in the bytewise order of
/// their frames. Its ids are thus the same on every rank, and a subtree is a range of ids.
class CallTree {
 public:
  /// The child of `parent` with this frame, added if it is new. The frame must not be a view of
  /// this tree. Throws InputError past kMaxDepth.
  NodeId add(NodeId parent, const Frame& frame);
  /// Adds all nodes of `other`; returns their ids here.
  std::vector<NodeId> add(const CallTree& other);
  /// Adds the marked nodes, which must include their ancestors; the others get kNone.
  std::vector<NodeId> add(const CallTree& other, const Mask& keep);

  std::size_t size() const { return parents_.size(); }
  NodeId parent(NodeId node) const { return parents_[node]; }
  /// 0 for a root.
  std::uint32_t depth(NodeId node) const { return depths_[node]; }
  /// Views last until the next `add`.
  Frame frame(NodeId node) const;
  std::string_view name(NodeId node) const { return strings_.text(frames_[node][0]); }

  /// The names from the root down to `node`.
  std::vector<std::string_view> names(NodeId node) const;
  /// Those names joined by " > ". For display: two nodes can share one.
  std::string path(NodeId node) const;
  /// Marks the nodes without children.
  Mask leaves() const;
  /// Marks the given nodes and their ancestors.
  Mask with_ancestors(Mask nodes) const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& strings_& parents_& depths_& frames_;
    if (Archive::is_loading::value) {
      children_ = {};
      indexed_ = 0;
    }
  }

 private:
  using FrameCodes = std::array<Code, 4>;

  friend Reshaped canonical(const CallTree& tree, const Mask& keep);

  NodeId add(NodeId parent, const FrameCodes& frame);
  /// For a child that is known to be new.
  NodeId append(NodeId parent, const FrameCodes& frame);
  void update_index();

  Dictionary strings_;
  Buffer<NodeId> parents_;
  Buffer<std::uint32_t> depths_;
  Buffer<FrameCodes> frames_;
  HashIndex children_;  // Of the first `indexed_` nodes; the others join it when it is needed.
  NodeId indexed_ = 0;
  NodeId latest_ = kNone;  // What `add` last gave.
};

/// A tree made from another.
struct Reshaped {
  CallTree tree;
  std::vector<NodeId> new_id;  ///< For each old node; kNone if it is gone.
};

/// The canonical tree of the marked nodes and their ancestors.
Reshaped canonical(const CallTree& tree, const Mask& keep);

}  // namespace coppice
