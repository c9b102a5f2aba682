#pragma once

// Call paths that a file spells out again and again.

#include <functional>
#include <vector>

#include "coppice/core/number.hpp"
#include "formats/profile_draft.hpp"

namespace coppice {

/// The distinct call paths of one file, as chains of the caller's own frame numbers. They are
/// numbered as they come, so nothing depends on the files read before.
class Stacks {
 public:
  /// The path that goes on from `parent`, or from kNone. Throws InputError past kMaxDepth.
  Row add(Row parent, std::uint32_t frame);
  /// The path of these names, which `name` gives back. `path` must last until the next call.
  Row add(std::string_view path, std::string_view separator);
  std::string_view name(std::uint32_t frame) const { return names_.text(frame); }

  Row parent(Row path) const { return parents_[path]; }
  std::uint32_t frame(Row path) const { return frames_[path]; }
  std::span<const Row> parents() const { return parents_; }

  /// Adds every path to the draft's tree.
  std::vector<NodeId> nodes(ProfileDraft& draft,
                            const std::function<Frame(std::uint32_t)>& frame_of) const;
  /// For paths of names.
  std::vector<NodeId> nodes(ProfileDraft& draft) const;

 private:
  Buffer<Row> parents_;
  Buffer<std::uint32_t> frames_;
  Buffer<std::uint32_t> depths_;
  HashIndex index_;
  Dictionary names_;
  std::string_view latest_;
  /// For each name of the latest path but the last: where the next starts, and the path so far.
  std::vector<std::pair<std::size_t, Row>> prefixes_;
};

/// The weight of the samples that end at each path. Whole weights stay exact.
class StackWeights {
 public:
  void add(Row path, Number weight);

  /// Gives every path `NAME`, which is exclusive, and `NAME (inc)`.
  void write(ProfileDraft& draft, const Stacks& stacks, std::span<const NodeId> nodes,
             const Position& position, std::string_view name, std::string_view unit) &&;

 private:
  Buffer<Cell> sums_;
  Type type_ = Type::integer;
};

}  // namespace coppice
