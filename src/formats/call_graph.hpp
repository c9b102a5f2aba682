#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "formats/profile_draft.hpp"

namespace coppice {

/// Functions and the calls between them, which may form cycles, and the tree that stands for them.
///
/// Each function is one node with all its own values, so no cost is estimated, split or repeated.
/// From the functions that nothing calls, the tree grows by calls to functions that are not yet in
/// it: those with a single caller first, then by the heaviest call. Every other call is a leaf of
/// the type `call`, with that call's values alone.
class CallGraph {
 public:
  using Id = std::uint32_t;

  /// Values of functions, or of calls.
  class Values {
   public:
    /// Returns its index. All columns come before any value.
    std::size_t add_column(MetricId metric, Type type) {
      columns_.push_back({metric, type});
      return columns_.size() - 1;
    }
    /// Adds to what is there. Throws InputError if whole numbers overflow.
    void add(Id owner, std::size_t column, Cell value);
    /// As `add`, for the first columns, which are of whole numbers.
    void add_counts(Id owner, std::span<const std::int64_t> counts);
    double at(Id owner, std::size_t column) const;
    /// Into the draft's latest row.
    void write(Id owner, ProfileDraft& draft) const;
    bool has_any(Id owner) const;

   private:
    /// The place of an owner's first cell, which then exists.
    std::size_t make_room(Id owner);

    std::vector<std::pair<MetricId, Type>> columns_;
    Buffer<Cell> cells_;
    Buffer<std::uint8_t> is_set_;
  };

  /// A new function, even if another has this name.
  Id add_function(std::string_view name);
  /// The same for the same pair.
  Id call(Id caller, Id callee);

  /// Adds nodes and rows, and says how in the metadata. The first column of `of_calls` is their
  /// weight, and that of `of_functions` their own cost.
  void write(ProfileDraft& draft) const;

  Values of_functions;
  Values of_calls;

 private:
  struct Call {
    Id caller;
    Id callee;
  };

  /// The calls of each function, as lists.
  struct Outgoing {
    std::vector<Id> first;
    std::vector<Id> next;
  };

  void sort_by_unexplained_cost(std::vector<Id>& some) const;
  /// For each function, the call that it stands below; kNone for a root.
  std::vector<Id> choose_calls(const Outgoing& outgoing) const;

  std::size_t functions() const { return starts_.size() - 1; }
  std::string_view name(Id function) const {
    return {names_.data() + starts_[function], names_.data() + starts_[function + 1]};
  }

  std::string names_;
  std::vector<std::size_t> starts_{0};
  Buffer<Call> calls_;
  Buffer<Id> first_call_to_;  // For each function; most have no other.
  HashIndex call_index_;      // Of the others.
};

}  // namespace coppice
