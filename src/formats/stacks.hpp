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
  Row add(Row parent, std::uint32_t frame) {
    // Threads mostly have their stacks in the order of the first.
    const Row next = latest_path_ + 1;
    const bool is_next =
        next < frames_.size() && parents_[next] == parent && frames_[next] == frame;
    return latest_path_ = is_next ? next : find_or_add(parent, frame);
  }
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
  Row find_or_add(Row parent, std::uint32_t frame);

  Row latest_path_ = kNone;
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
  explicit StackWeights(std::string_view name) : name_(name) {}

  void add(Row path, Number weight) {
    if (type_ == Type::real && path < sums_.size()) {
      sums_[path] = Cell::of_real(sums_[path].real() + weight.real());
    } else {
      add_slowly(path, weight.type, weight.cell);
    }
  }

  /// Gives every path `NAME`, which is exclusive, and `NAME (inc)`, and starts afresh.
  void write(ProfileDraft& draft, std::span<const Row> parents, std::span<const NodeId> nodes,
             const Position& position, std::string_view unit);

 private:
  void add_slowly(Row path, Type type, Cell cell);

  std::string name_;
  Buffer<Cell> sums_;
  Type type_ = Type::integer;
  std::optional<std::tuple<std::string, Type, Type>> written_as_;  // What `metrics_` are for.
  std::array<MetricId, 2> metrics_{};
};

}  // namespace coppice
