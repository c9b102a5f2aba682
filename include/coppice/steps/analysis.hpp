#pragma once

// The frame of the steps that write tidy tables: rows that begin with a node, its group and a
// metric.

#include <functional>

#include "coppice/stats/sample.hpp"
#include "coppice/steps/common_options.hpp"
#include "coppice/steps/rows.hpp"
#include "coppice/steps/samples.hpp"

namespace coppice {

/// The values of one metric at one node, in one group. There may be none.
struct Observed {
  NodeId node = 0;
  std::uint32_t group = 0;
  std::uint32_t metric = 0;  ///< Among those of the analysis.
  unsigned worker = 0;
  Sample sample;               ///< In the order of the profiles.
  Buffer<ProfileId> profiles;  ///< Of each value, counted over all ranks.
  Buffer<Row> rows;            ///< Of each value, in the columns that Samples gives.
};

/// A distributed table, and what each of its rows is about.
struct Findings {
  Table table;
  Buffer<NodeId> node;
  Buffer<std::uint32_t> group;
  Buffer<std::uint32_t> metric;

  /// Collective. Leaves all rows on rank 0.
  void gather(const Communicator& ranks);
};

class Analysis {
 public:
  /// Adds rows about one sample to the tables. Called on several threads at once.
  using Visit = std::function<void(Observed& observed, std::span<Rows> tables)>;

  /// Collective. The grouping is from the option `by`. The workspace must outlive it.
  Analysis(const Options& options, const Workspace& workspace,
           std::vector<const MetricColumn*> metrics);
  Analysis(const Options& options, const Workspace& workspace,
           std::vector<const MetricColumn*> metrics, Grouping grouping);

  std::span<const MetricColumn* const> metrics() const { return metrics_; }
  const Grouping& grouping() const { return grouping_; }
  const Samples& samples() const { return samples_; }

  /// Collective. Visits every sample of every metric. Each table has the columns `node`, the
  /// group's keys, `metric` and its headings, and is sorted by node, group and metric.
  std::vector<Findings> run(const std::vector<std::vector<Heading>>& tables,
                            const Visit& visit) const;

  /// The group's keys for each of the groups listed.
  Table keys_of(std::span<const std::uint32_t> groups) const;

 private:
  Findings finish(const Table& rows, std::span<const Row> sample,
                  std::span<const std::uint32_t> metric,
                  const std::vector<Heading>& headings) const;

  const Workspace& workspace_;
  std::vector<const MetricColumn*> metrics_;
  Grouping grouping_;
  Samples samples_;
};

/// The values of a sample, dealt into buckets by a number that each profile has.
class Buckets {
 public:
  /// `bucket_of` covers all ranks' profiles; kNone leaves one out.
  void assign(const Observed& observed, std::span<const std::uint32_t> bucket_of);

  /// Those that have a value, in ascending order.
  std::size_t size() const { return ids_.size(); }
  std::uint32_t id(std::size_t bucket) const { return ids_[bucket]; }
  std::span<const double> values(std::size_t bucket) const { return part(values_, bucket); }
  std::span<const ProfileId> profiles(std::size_t bucket) const { return part(profiles_, bucket); }
  /// Bucket after bucket.
  std::span<const double> values() const { return values_; }
  std::span<const ProfileId> profiles() const { return profiles_; }

 private:
  template <class T>
  std::span<const T> part(const Buffer<T>& all, std::size_t bucket) const {
    return {all.data() + starts_[bucket], all.data() + starts_[bucket + 1]};
  }

  Buffer<std::uint32_t> keys_, ids_;
  Buffer<Row> order_, starts_;
  Buffer<double> values_;
  Buffer<ProfileId> profiles_;
};

/// Collective. An id for each of this rank's profiles becomes one for each of all ranks' profiles.
Buffer<std::uint32_t> for_all_profiles(const Communicator& ranks,
                                       std::span<const std::uint32_t> ids);

}  // namespace coppice
