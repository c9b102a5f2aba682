#pragma once

// What HPCToolkit's two kinds of database have in common.

#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "formats/profile_draft.hpp"

namespace coppice::hpctoolkit {

/// The tree of calling contexts, and their values, a thread at a time. Contexts that differ only
/// in what a frame does not say share a node.
class Contexts {
 public:
  /// Stands above the roots: the thread as a whole.
  static constexpr std::uint32_t kWhole = 0;

  explicit Contexts(ProfileDraft& draft) : draft_(draft) {}

  /// Adds a context, and returns its index.
  std::uint32_t add(std::uint32_t parent, const Frame& frame);

  /// Adds a series of values for a metric such as `CPUTIME (sec)`, and returns its index. Without
  /// a `scope` they are inclusive, and exclusive ones are derived. Otherwise they are only kept.
  std::uint32_t add_series(std::string_view metric, std::string_view scope = {});

  void put(std::uint32_t context, std::uint32_t series, double value);
  /// Makes rows of all that was put since the last call.
  void finish_thread(const Position& position);

 private:
  struct Series {
    MetricId stored;
    MetricId exclusive = kNone;
  };
  /// Part of a list for each context.
  struct Value {
    std::uint32_t series;
    std::uint32_t next;
    double value;
    bool is_of_child;
  };
  struct Sum {
    double own = 0;
    double children = 0;
    bool is_used = false;
  };

  void link(std::uint32_t context, Value value);

  ProfileDraft& draft_;
  std::unordered_map<NodeId, std::uint32_t> context_of_;
  std::vector<NodeId> nodes_{kNone};
  std::vector<std::uint32_t> parents_{kNone};
  std::vector<std::uint32_t> latest_{kNone};  // Each context's list in `values_`.
  std::vector<Series> series_;
  std::vector<Sum> sums_;
  std::vector<Value> values_;
  std::vector<std::uint32_t> touched_;
};

}  // namespace coppice::hpctoolkit
