#include "coppice/stats/correlation.hpp"

#include <algorithm>
#include <numeric>

#include "coppice/stats/distributions.hpp"
#include "stats/memo.hpp"
#include "stats/numeric.hpp"

namespace coppice {
namespace {

constexpr std::size_t kLeastPairs = 3;
constexpr std::size_t kMostExactPairs = 33;

/// Tied values share the mean of their ranks.
std::vector<double> mean_ranks(const Ranking& ranking) {
  std::vector<double> ranks(ranking.smaller().size());
  std::transform(ranking.smaller().begin(), ranking.smaller().end(), ranks.begin(),
                 [&](std::uint32_t smaller) { return smaller + ranking.ties()[smaller] / 2.0; });
  return ranks;
}

/// Sums over the ties of a ranking, each of t values.
struct TieSums {
  double pairs = 0;     ///< t (t - 1) / 2
  double triples = 0;   ///< t (t - 1) (t - 2)
  double variance = 0;  ///< t (t - 1) (2t + 5)

  explicit TieSums(const Ranking& ranking) {
    for (const double t : ranking.ties()) {
      pairs += t * (t - 1) / 2;
      triples += t * (t - 1) * (t - 2);
      variance += t * (t - 1) * (2 * t + 5);
    }
  }
};

/// Counts ranks, and says in logarithmic time how many lie below a bound: a Fenwick tree.
class RankCounter {
 public:
  explicit RankCounter(std::size_t size) : sums_(size + 1) {}

  void add(std::size_t rank) {
    for (std::size_t at = rank + 1; at < sums_.size(); at += at & -at) {
      ++sums_[at];
    }
  }
  std::int64_t below(std::size_t bound) const {
    std::int64_t count = 0;
    for (std::size_t at = bound; at > 0; at &= at - 1) {
      count += sums_[at];
    }
    return count;
  }

 private:
  std::vector<std::uint32_t> sums_;
};

/// Concordant minus discordant pairs.
double concordance(const Ranking& x, const Ranking& y) {
  const std::size_t size = x.smaller().size();
  std::vector<std::uint32_t> y_by_x(size);
  std::vector<std::uint32_t> counts(size);
  for (std::size_t at = 0; at < size; ++at) {
    y_by_x[x.smaller()[at] + counts[x.smaller()[at]]++] = y.smaller()[at];
  }
  std::fill(counts.begin(), counts.end(), 0);
  RankCounter earlier(size);
  std::int64_t balance = 0;
  for (std::size_t start = 0; start < size; start += x.ties()[start]) {
    const auto tie = std::span(y_by_x).subspan(start, x.ties()[start]);
    for (const std::uint32_t rank : tie) {
      const std::int64_t below = earlier.below(rank);
      const std::int64_t above = static_cast<std::int64_t>(start) - below - counts[rank];
      balance += below - above;
    }
    for (const std::uint32_t rank : tie) {
      earlier.add(rank);
      ++counts[rank];
    }
  }
  return static_cast<double>(balance);
}

/// For 0 to `most` inversions, the chance that a random permutation has no more.
std::vector<double> inversion_chances(std::size_t size, std::size_t most) {
  std::vector<double> chances(most + 1, 1.0);
  for (std::size_t item = 2; item <= size && chances.back() > 0; ++item) {
    // The new item adds 0 to item - 1 inversions, each equally likely.
    std::partial_sum(chances.begin(), chances.end(), chances.begin());
    for (std::size_t count = most + 1; count-- > 0;) {
      const double beyond = count >= item ? chances[count - item] : 0;
      chances[count] = (chances[count] - beyond) / static_cast<double>(item);
    }
  }
  return chances;
}

double exact_kendall_p(std::size_t size, std::size_t inversions) {
  thread_local Memo<std::size_t> memo;
  const std::size_t most = size <= kMostExactPairs ? size * (size - 1) / 4 : 1;
  return std::min(2 * memo.get(size, [&] { return inversion_chances(size, most); })[inversions],
                  1.0);
}

}  // namespace

Ranking::Ranking(Sample& sample) : smaller_(sample.size()), ties_(sample.size()) {
  const std::span<const double> values = sample.values();
  const std::span<const double> sorted = sample.sorted();
  // One binary search for each value, all in step and without branches, so that they overlap.
  for (auto width = static_cast<std::uint32_t>(values.size()); width > 1; width -= width / 2) {
    const std::uint32_t half = width / 2;
    for (std::size_t at = 0; at < values.size(); ++at) {
      smaller_[at] +=
          half * static_cast<std::uint32_t>(sorted[smaller_[at] + half - 1] < values[at]);
    }
  }
  for (const std::uint32_t smaller : smaller_) {
    ++ties_[smaller];
  }
}

Correlation pearson(std::span<const double> x, std::span<const double> y) {
  if (x.size() < kLeastPairs || !varies(x) || !varies(y)) {
    return {};
  }
  const double n = real_size(x);
  const double mean_x = accurate_sum(x) / n;
  const double mean_y = accurate_sum(y) / n;
  double xx = 0;
  double yy = 0;
  double xy = 0;
  for (std::size_t at = 0; at < x.size(); ++at) {
    xx += square(x[at] - mean_x);
    yy += square(y[at] - mean_y);
    xy += (x[at] - mean_x) * (y[at] - mean_y);
  }
  if (!std::isnormal(xx) || !std::isnormal(yy)) {
    return {};
  }
  // One root makes a perfect correlation exactly 1; two avoid overflow.
  const double scale = std::isnormal(xx * yy) ? std::sqrt(xx * yy) : std::sqrt(xx) * std::sqrt(yy);
  const double r = std::clamp(xy / scale, -1.0, 1.0);
  return {r, t_two_sided(r * std::sqrt((n - 2) / ((1 - r) * (1 + r))), n - 2)};
}

Correlation spearman(const Ranking& x, const Ranking& y) {
  return pearson(mean_ranks(x), mean_ranks(y));
}

Correlation kendall(const Ranking& x, const Ranking& y) {
  const std::size_t size = x.smaller().size();
  if (size < kLeastPairs || x.ties()[0] == size || y.ties()[0] == size) {
    return {};
  }
  const auto n = static_cast<double>(size);
  const double pairs = n * (n - 1) / 2;
  const TieSums in_x(x);
  const TieSums in_y(y);
  const double balance = concordance(x, y);
  const double tau =
      std::clamp(balance / std::sqrt((pairs - in_x.pairs) * (pairs - in_y.pairs)), -1.0, 1.0);
  const double inversions = (pairs - std::abs(balance)) / 2;
  if (in_x.pairs + in_y.pairs == 0 && (size <= kMostExactPairs || inversions <= 1)) {
    return {tau, exact_kendall_p(size, static_cast<std::size_t>(inversions))};
  }
  const double variance = (2 * pairs * (2 * n + 5) - in_x.variance - in_y.variance) / 18 +
                          in_x.pairs * in_y.pairs / pairs +
                          in_x.triples * in_y.triples / (18 * pairs * (n - 2));
  return {tau, 2 * normal_tail(std::abs(balance) / std::sqrt(variance))};
}

}  // namespace coppice
