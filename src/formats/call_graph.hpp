#pragma once

#include <string_view>
#include <vector>

#include "formats/profile_draft.hpp"

namespace coppice {

/// Functions and the calls between them, which may form cycles, and the tree that stands for them.
///
/// Each function is one node with all its own values, so no cost is estimated, split or repeated.
/// From the functions that nothing calls, the tree grows by the heaviest call to a function that is
/// not yet in it. Every other call is a leaf of the type `call`, with that call's values alone.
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
    double at(Id owner, std::size_t column) const;
    void write(Id owner, NodeId node, ProfileDraft& draft) const;

   private:
    std::vector<std::pair<MetricId, Type>> columns_;
    std::vector<Cell> cells_;
    std::vector<bool> is_set_;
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

  std::vector<Id> likely_roots() const;

  Dictionary names_;
  std::vector<Code> name_of_;
  std::vector<Call> calls_;
  HashIndex call_index_;
};

}  // namespace coppice
