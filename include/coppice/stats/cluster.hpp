#pragma once

// Points are the rows of a matrix with `columns` values a row, stored row after row. A row with a
// value that is not finite takes no part.

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "coppice/core/ids.hpp"

namespace coppice {

inline constexpr std::size_t kMaxClusters = 100;

struct ClusterOptions {
  /// 0 chooses the number from 2 to `most_clusters` with the best silhouette.
  std::size_t clusters = 0;
  std::size_t most_clusters = 10;
  std::uint64_t seed = 0;
};

struct Clustering {
  /// Of each row; kNone if it takes no part. Clusters are numbered by their first row.
  std::vector<std::uint32_t> labels;
  /// Of each cluster. There are fewer than asked for if the points do not differ enough.
  std::vector<std::uint64_t> sizes;
  std::vector<double> centres;  ///< The mean of each cluster, one row each.
  double inertia = NAN;         ///< The sum of squared distances to the centres.
  /// Exact for up to 1,000 points, else from a sample. NaN for one cluster, or one for each point.
  double silhouette = NAN;
};

/// Gives each column mean 0 and standard deviation 1; one without spread becomes 0.
void standardize(std::span<double> points, std::size_t columns);

/// Throws UsageError for more than kMaxClusters.
Clustering k_means(std::span<const double> points, std::size_t columns,
                   const ClusterOptions& options = {});

}  // namespace coppice
