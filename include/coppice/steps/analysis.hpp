#pragma once

// The frame of the steps that write tidy tables: rows that begin with a node, its group and a
// metric.

#include <functional>

#include "coppice/stats/sample.hpp"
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

/// Collective. A metadata key of all ranks' profiles as numbers, dates in seconds. A profile
/// without such a value has NaN, and is warned of. Throws UsageError if none has one.
Buffer<double> key_numbers(const Workspace& workspace, std::string_view key);

/// Profiles with equal values of some numeric keys share a point. Points ascend.
struct KeyPoints {
  /// Collective. From the keys that an option names.
  KeyPoints(const Options& options, std::string_view option, const Workspace& workspace);

  std::vector<Buffer<double>> numbers;  ///< For each key, of each of all ranks' profiles.
  Buffer<std::uint32_t> point_of;       ///< kNone if the profile lacks a number.
};

inline constexpr Option kMainMetricsOption{"metrics", Option::Form::texts, "",
                                           "the metrics; inclusive time if none is named"};

// So that one `${name}` can stand for any number of names, these skip an empty text, and cut at its
// commas a text that is not itself a name.

/// The metrics that an option names; perhaps none.
std::vector<const MetricColumn*> metrics_in(const Options& options, std::string_view option,
                                            const Workspace& workspace);
/// Collective. From `by`.
Grouping groups_in(const Options& options, const Workspace& workspace);
/// From kMainMetricsOption.
std::vector<const MetricColumn*> main_metrics_of(const Options& options,
                                                 const Workspace& workspace);

}  // namespace coppice
