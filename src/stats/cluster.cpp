// Starting centres and their number are found on a small weighted sample; only the last few
// iterations see all points.

#include "coppice/stats/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "coppice/core/error.hpp"
#include "stats/numeric.hpp"

namespace coppice {
namespace {

constexpr std::size_t kSampleSize = 1000;
constexpr int kStarts = 4;
constexpr int kMaxIterations = 100;
/// Iteration stops when the inertia falls by less than this share.
constexpr double kTolerance = 1e-4;

/// The standard fixes this engine's numbers, but not those of its distributions.
using Random = std::mt19937_64;
double uniform(Random& random) { return static_cast<double>(random() >> 11U) * 0x1p-53; }

struct Points {
  std::size_t columns = 0;
  std::vector<const double*> rows;
  std::vector<double> weights;

  std::size_t size() const { return rows.size(); }

  double squared_distance(std::size_t point, const double* other) const {
    // Independent sums, so that the compiler can use vector instructions.
    constexpr std::size_t kLanes = 8;
    const double* row = rows[point];
    std::array<double, kLanes> sums{};
    std::size_t at = 0;
    for (; at + kLanes <= columns; at += kLanes) {
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        sums[lane] += square(row[at + lane] - other[at + lane]);
      }
    }
    double sum = at == 0 ? 0 : std::accumulate(sums.begin(), sums.end(), 0.0);
    for (; at < columns; ++at) {
      sum += square(row[at] - other[at]);
    }
    return sum;
  }
};

struct Partition {
  std::vector<double> centres;
  std::vector<std::uint32_t> labels;
  double inertia = INFINITY;
};

Points finite_rows(std::span<const double> matrix, std::size_t columns) {
  Points points{columns};
  for (std::size_t start = 0; columns > 0 && start < matrix.size(); start += columns) {
    if (all_finite(matrix.subspan(start, columns))) {
      points.rows.push_back(&matrix[start]);
    }
  }
  points.weights.assign(points.size(), 1);
  return points;
}

/// One of Lloyd's iterations: each point goes to its nearest centre, and each centre to the mean
/// of its points. The inertia is that of the new centres.
void iterate(const Points& points, Partition& partition) {
  const std::size_t columns = points.columns;
  std::vector<double>& centres = partition.centres;
  std::vector<double> pulls(centres.size());
  std::vector<double> masses(centres.size() / columns);
  partition.labels.resize(points.size());
  partition.inertia = 0;
  for (std::size_t point = 0; point < points.size(); ++point) {
    double least = INFINITY;
    std::uint32_t nearest = 0;
    for (std::uint32_t cluster = 0; cluster < masses.size(); ++cluster) {
      const double distance = points.squared_distance(point, &centres[cluster * columns]);
      nearest = distance < least ? cluster : nearest;
      least = std::min(least, distance);
    }
    const double weight = points.weights[point];
    partition.labels[point] = nearest;
    partition.inertia += weight * least;
    masses[nearest] += weight;
    for (std::size_t at = 0, into = nearest * columns; at < columns; ++at, ++into) {
      pulls[into] += weight * (points.rows[point][at] - centres[into]);
    }
  }
  for (std::size_t at = 0; at < centres.size(); ++at) {
    const double move = pulls[at] == 0 ? 0 : pulls[at] / masses[at / columns];
    centres[at] += move;
    partition.inertia -= move * pulls[at];
  }
}

Partition converge(const Points& points, std::vector<double> centres) {
  Partition partition{std::move(centres)};
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    const double before = partition.inertia;
    iterate(points, partition);
    if (!(partition.inertia < before * (1 - kTolerance))) {
      break;
    }
  }
  return partition;
}

std::vector<double> mean_row(const Points& points) {
  Partition whole{{points.rows[0], points.rows[0] + points.columns}};
  iterate(points, whole);
  return whole.centres;
}

/// About kSampleSize points that stand for all. Remote points are more likely to be drawn, and
/// weigh less, so that a few costly nodes among many are not missed.
Points weighted_sample(const Points& points, Random& random) {
  if (points.size() <= kSampleSize) {
    return points;
  }
  const std::vector<double> mean = mean_row(points);
  std::vector<double> distances(points.size());
  for (std::size_t point = 0; point < points.size(); ++point) {
    distances[point] = points.squared_distance(point, mean.data());
  }
  const double total = std::accumulate(distances.begin(), distances.end(), 0.0);
  Points sample{points.columns};
  for (std::size_t point = 0; point < points.size(); ++point) {
    const double remoteness = std::isnormal(total) ? distances[point] / total : 0;
    const double chance = std::min(kSampleSize * (1 / real_size(points) + remoteness) / 2, 1.0);
    if (uniform(random) < chance) {
      sample.rows.push_back(points.rows[point]);
      sample.weights.push_back(1 / chance);
    }
  }
  return sample;
}

/// A sample, with the distances between its points.
class Sketch {
 public:
  explicit Sketch(Points points)
      : points_(std::move(points)), distances_(points_.size() * points_.size()) {
    const std::size_t size = points_.size();
    for (std::size_t row = 0; row < size; ++row) {
      for (std::size_t column = 0; column < row; ++column) {
        distances_[row * size + column] = distances_[column * size + row] =
            std::sqrt(points_.squared_distance(row, points_.rows[column]));
      }
    }
  }

  const Points& points() const { return points_; }

  /// The best of several starts.
  Partition partition(std::size_t clusters, Random& random) const {
    Partition best = converge(points_, spread_centres(clusters, random));
    for (int start = 1; start < kStarts; ++start) {
      Partition next = converge(points_, spread_centres(clusters, random));
      if (next.inertia < best.inertia) {
        best = std::move(next);
      }
    }
    return best;
  }

  /// The mean silhouette. That of a point alone in its cluster is 0.
  double silhouette(std::span<const std::uint32_t> labels) const {
    const std::vector<double>& weights = points_.weights;
    std::vector<double> masses(*std::max_element(labels.begin(), labels.end()) + 1);
    for (std::size_t point = 0; point < labels.size(); ++point) {
      masses[labels[point]] += weights[point];
    }
    const std::size_t used = masses.size() - std::count(masses.begin(), masses.end(), 0.0);
    if (used < 2 || used == labels.size()) {
      return NAN;
    }
    double sum = 0;
    std::vector<double> lengths;
    for (std::size_t point = 0; point < labels.size(); ++point) {
      lengths.assign(masses.size(), 0);
      for (std::size_t other = 0; other < labels.size(); ++other) {
        lengths[labels[other]] += weights[other] * from(point)[other];
      }
      const std::size_t own = labels[point];
      const double inside = lengths[own] / (masses[own] - weights[point]);
      double outside = INFINITY;
      for (std::size_t cluster = 0; cluster < masses.size(); ++cluster) {
        if (cluster != own && masses[cluster] > 0) {
          outside = std::min(outside, lengths[cluster] / masses[cluster]);
        }
      }
      if (masses[own] > weights[point]) {
        sum += weights[point] * (outside - inside) / std::max(outside, inside);
      }
    }
    return sum / std::accumulate(masses.begin(), masses.end(), 0.0);
  }

 private:
  const double* from(std::size_t point) const { return &distances_[point * points_.size()]; }

  /// Greedy k-means++: each centre is the best of a few points, drawn by their share of the
  /// inertia. Stops early when each point is a centre.
  std::vector<double> spread_centres(std::size_t clusters, Random& random) const {
    const std::size_t size = points_.size();
    const int draws = 2 + static_cast<int>(std::log2(clusters));
    std::vector<double> centres;
    std::vector<double> nearest(size, INFINITY);
    std::vector<double> running(size);
    std::partial_sum(points_.weights.begin(), points_.weights.end(), running.begin());
    std::vector<double> trial(size);
    std::vector<double> best(size);
    for (std::size_t cluster = 0; cluster < clusters && running.back() > 0; ++cluster) {
      std::size_t chosen = 0;
      for (int draw = 0; draw < (cluster == 0 ? 1 : draws); ++draw) {
        const double target = uniform(random) * running.back();
        const std::size_t drawn =
            std::upper_bound(running.begin(), running.end() - 1, target) - running.begin();
        double inertia = 0;
        for (std::size_t point = 0; point < size; ++point) {
          inertia += points_.weights[point] * square(std::min(nearest[point], from(drawn)[point]));
          trial[point] = inertia;
        }
        if (draw == 0 || inertia < best.back()) {
          chosen = drawn;
          best.swap(trial);
        }
      }
      running.swap(best);
      std::transform(nearest.begin(), nearest.end(), from(chosen), nearest.begin(),
                     [](double old, double next) { return std::min(old, next); });
      centres.insert(centres.end(), points_.rows[chosen], points_.rows[chosen] + points_.columns);
    }
    return centres;
  }

  Points points_;
  std::vector<double> distances_;
};

Partition best_by_silhouette(const Sketch& sketch, std::size_t most_clusters, Random& random) {
  Partition best = sketch.partition(1, random);
  double best_silhouette = -1;
  for (std::size_t clusters = 2; clusters <= most_clusters; ++clusters) {
    Partition next = sketch.partition(clusters, random);
    const double silhouette = sketch.silhouette(next.labels);
    if (silhouette > best_silhouette) {
      best_silhouette = silhouette;
      best = std::move(next);
    }
  }
  return best;
}

}  // namespace

void standardize(std::span<double> points, std::size_t columns) {
  const Points finite = finite_rows(points, columns);
  if (finite.rows.empty()) {
    return;
  }
  const std::vector<double> means = mean_row(finite);
  std::vector<double> scales(columns);
  for (const double* row : finite.rows) {
    for (std::size_t at = 0; at < columns; ++at) {
      scales[at] += square(row[at] - means[at]);
    }
  }
  for (double& scale : scales) {
    scale = std::isnormal(scale) ? std::sqrt((real_size(finite) - 1) / scale) : 0;
  }
  for (std::size_t start = 0; start < points.size(); start += columns) {
    for (std::size_t at = 0; at < columns; ++at) {
      points[start + at] = (points[start + at] - means[at]) * scales[at];
    }
  }
}

Clustering k_means(std::span<const double> points, std::size_t columns,
                   const ClusterOptions& options) {
  if (std::max(options.clusters, options.most_clusters) > kMaxClusters) {
    throw UsageError(fmt::format("too many clusters: choose at most {}", kMaxClusters));
  }
  Clustering result{std::vector<std::uint32_t>(columns > 0 ? points.size() / columns : 0, kNone)};
  const Points all = finite_rows(points, columns);
  if (all.rows.empty()) {
    return result;
  }
  Random random(options.seed);
  const Sketch sketch(weighted_sample(all, random));
  const Partition start = options.clusters > 0
                              ? sketch.partition(options.clusters, random)
                              : best_by_silhouette(sketch, options.most_clusters, random);
  const Partition partition = converge(all, start.centres);

  const auto label_of = [&](const double* row) -> std::uint32_t& {
    return result.labels[static_cast<std::size_t>(row - points.data()) / columns];
  };
  std::vector<std::uint32_t> numbers(kMaxClusters, kNone);
  result.inertia = 0;
  for (std::size_t point = 0; point < all.size(); ++point) {
    const double* centre = &partition.centres[partition.labels[point] * columns];
    std::uint32_t& number = numbers[partition.labels[point]];
    if (number == kNone) {
      number = static_cast<std::uint32_t>(result.sizes.size());
      result.sizes.push_back(0);
      result.centres.insert(result.centres.end(), centre, centre + columns);
    }
    label_of(all.rows[point]) = number;
    ++result.sizes[number];
    result.inertia += all.squared_distance(point, centre);
  }
  std::vector<std::uint32_t> sampled(sketch.points().size());
  std::transform(sketch.points().rows.begin(), sketch.points().rows.end(), sampled.begin(),
                 label_of);
  result.silhouette = sketch.silhouette(sampled);
  return result;
}

}  // namespace coppice
