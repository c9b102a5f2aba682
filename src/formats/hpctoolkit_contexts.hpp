#pragma once

// What HPCToolkit's two kinds of database have in common.

#include <string_view>
#include <utility>
#include <vector>

#include "formats/id_map.hpp"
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

  void put(std::uint32_t context, std::uint32_t series, double value) {
    if (value != 0 && !std::isnan(value)) {
      value_of(context, series).own += value;
      if (context != kWhole && series_[series].exclusive != kNone) {
        value_of(parents_[context], series).children += value;
      }
    }
  }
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
    double own;
    double children;
  };
  struct Sum {
    double own = 0;
    double children = 0;
    bool is_used = false;
  };

  /// The head of the context's list, which it first makes one of this series.
  Value& value_of(std::uint32_t context, std::uint32_t series) {
    std::uint32_t& latest = latest_[context];
    if (latest == kNone) {
      touched_.push_back(context);
    } else if (values_[latest].series == series) {
      return values_[latest];
    }
    const std::uint32_t next = std::exchange(latest, values_.size());
    return values_.emplace_back() = {series, next, 0, 0};
  }

  ProfileDraft& draft_;
  IdMap context_of_;
  std::vector<NodeId> nodes_{kNone};
  std::vector<std::uint32_t> parents_{kNone};
  std::vector<std::uint32_t> latest_{kNone};  // Each context's list in `values_`.
  std::vector<Series> series_;
  std::vector<Sum> sums_;
  Buffer<Value> values_;
  std::vector<std::uint32_t> touched_;
};

}  // namespace coppice::hpctoolkit
