// Spikes are removed, cuts are proposed generously by seeded binary segmentation, and then those
// are dropped that correlated noise could explain.

#include "coppice/stats/change_points.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "coppice/stats/distributions.hpp"
#include "coppice/stats/sample.hpp"
#include "stats/numeric.hpp"

namespace coppice {
namespace {

/// A value this many standard deviations from the levels on both its sides is a spike.
constexpr double kSpike = 4.5;
/// A step between neighbours beyond this many median steps is a shift or a spike, and not noise.
constexpr double kOrdinaryStep = 5;
/// A cut is proposed where two means differ by this many standard errors of independent noise.
constexpr double kProposal = 4;
/// The numbers of independent tests that the search amounts to, set by simulation: near a sure
/// shift; for each stretch of the series as long as the shorter side of a cut; and at most for the
/// latest level, which can end in one place only.
constexpr double kTestsNearby = 25;
constexpr double kTestsPerStretch = 200;
constexpr double kTestsAtEnd = 800;
/// Short series say little about their noise. These beliefs weigh as much as that many values.
constexpr double kUsualCorrelation = 0.35;
constexpr double kCorrelationWeight = 40;
constexpr double kSharedVarianceWeight = 10;
/// The correlation that n steps show may be too high by this over the root of n.
constexpr double kCorrelationDoubt = 3;
constexpr double kMostCorrelation = 0.98;
/// Noise below this share of the values is rounding.
constexpr double kResolution = 1e-10;
constexpr int kSplitRounds = 3;
constexpr int kPruneRounds = 32;

/// Ascending indices where levels begin, from 0, and the size of the series last.
using Cuts = std::vector<std::size_t>;

double median_of_three(const double* values) {
  return std::max(std::min(values[0], values[1]),
                  std::min(std::max(values[0], values[1]), values[2]));
}

/// Each spike becomes the median of the five values around it.
std::vector<double> without_spikes(std::span<const double> values, double noise) {
  std::vector<double> calm(values.begin(), values.end());
  for (std::size_t at = 0; at < values.size(); ++at) {
    const auto near = [&](double level) { return std::abs(values[at] - level) <= kSpike * noise; };
    if ((at >= 3 && near(median_of_three(&values[at - 3]))) ||
        (at + 3 < values.size() && near(median_of_three(&values[at + 1])))) {
      continue;
    }
    std::array<double, 5> window{};
    std::copy_n(&values[std::clamp<std::size_t>(at, 2, values.size() - 3) - 2], 5, window.begin());
    std::sort(window.begin(), window.end());
    calm[at] = near(window[2]) ? values[at] : window[2];
  }
  return calm;
}

struct Split {
  std::size_t begin = 0;
  std::size_t at = 0;
  std::size_t end = 0;
  double gain = 0;  ///< How much the sum of squares falls.
};

/// A series without spikes, and the means of its stretches.
class Series {
 public:
  explicit Series(std::vector<double> values) : values_(std::move(values)), sums_(size() + 1) {
    for (std::size_t at = 0; at < size(); ++at) {
      sums_[at + 1] = sums_[at] + (values_[at] - values_[0]);
    }
  }

  std::size_t size() const { return values_.size(); }
  std::span<const double> values() const { return values_; }
  double mean(std::size_t begin, std::size_t end) const {
    return values_[0] + (sums_[end] - sums_[begin]) / static_cast<double>(end - begin);
  }

  /// The gain is 0 if the stretch is too short or flat.
  Split best_split(std::size_t begin, std::size_t end) const {
    const auto length = static_cast<double>(end - begin);
    const double slope = (sums_[end] - sums_[begin]) / length;
    Split best{begin, begin + kShortestLevel, end};
    double left = kShortestLevel;
    for (std::size_t at = best.at; at + kShortestLevel <= end; ++at, left += 1) {
      const double excess = square(sums_[at] - sums_[begin] - left * slope);
      const double balance = left * (length - left);
      if (excess > best.gain * balance) {
        best.gain = excess / balance;
        best.at = at;
      }
    }
    best.gain *= length;
    return best;
  }

 private:
  std::vector<double> values_;
  std::vector<double> sums_;
};

Cuts propose_cuts(const Series& series, double noise) {
  const double least_gain = square(kProposal * noise);
  std::vector<Split> splits;
  const auto consider = [&](std::size_t begin, std::size_t end) {
    if (const Split split = series.best_split(begin, end); split.gain > least_gain) {
      splits.push_back(split);
    }
  };
  // Windows of all widths, so that some window sees each shift alone.
  for (std::size_t half = 4 * kShortestLevel; half < series.size(); half *= 2) {
    for (std::size_t begin = 0; begin + half < series.size(); begin += half) {
      consider(begin, std::min(begin + 2 * half, series.size()));
    }
  }
  std::stable_sort(splits.begin(), splits.end(),
                   [](const Split& left, const Split& right) { return left.gain > right.gain; });
  std::set<std::size_t> cuts{0, series.size()};
  for (int round = 0; round < kSplitRounds; ++round) {
    for (const Split& split : splits) {
      if (*cuts.upper_bound(split.begin) >= split.end) {
        cuts.insert(split.at);
      }
    }
    splits.clear();
    for (auto cut = cuts.begin(); *cut < series.size(); ++cut) {
      consider(*cut, *std::next(cut));
    }
    if (splits.empty()) {
      break;
    }
  }
  return {cuts.begin(), cuts.end()};
}

/// First-order autoregressive noise.
struct Noise {
  double variance = 0;
  double correlation = 0;

  /// The variance of the mean of `count` values, over that of one.
  double share_in_mean(double count) const {
    const double rest = 1 - correlation;
    return ((1 + correlation) / rest -
            2 * correlation * (1 - std::pow(correlation, count)) / (count * rest * rest)) /
           count;
  }
};

/// The noise that the resolution of a clock hides: the least step, if its like recurs, is taken for
/// one tick. A value that mostly repeats and sometimes flips has not shifted.
double rounding_noise(std::span<const double> sorted_steps) {
  constexpr std::ptrdiff_t kLeastFlips = 4;
  const auto tick = std::upper_bound(sorted_steps.begin(), sorted_steps.end(), 0.0);
  return sorted_steps.end() - tick >= kLeastFlips && tick[kLeastFlips - 1] < 3 * *tick ? *tick / 3
                                                                                       : 0;
}

/// Whether the series twice goes back to just the value that it had left, as a clock's ticks do.
bool flips_back(std::span<const double> values) {
  int returns = 0;
  double left = NAN;
  for (std::size_t at = 1; at < values.size() && returns < 2; ++at) {
    if (values[at] != values[at - 1]) {
      returns += std::exchange(left, values[at - 1]) == values[at] ? 1 : 0;
    }
  }
  return returns == 2;
}

/// The least noise that the steps between neighbours allow; its variance is that of independent
/// noise with such steps. Unlike residuals, steps show a wandering level however many cuts follow
/// it.
Noise least_noise(std::span<const double> values) {
  std::vector<double> steps(values.size() - 1);
  for (std::size_t at = 0; at < steps.size(); ++at) {
    steps[at] = std::abs(values[at + 1] - values[at]);
  }
  Sample sample(steps);
  const double resolution =
      std::max(sample.quantile(0.5) > 0 || flips_back(values) ? rounding_noise(sample.sorted()) : 0,
               kResolution);
  const double ordinary = kOrdinaryStep * std::max(sample.quantile(0.5), resolution);
  double count = 0;
  double squares = 0;
  double products = 0;
  double previous = 0;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const double step = steps[at] <= ordinary ? values[at + 1] - values[at] : 0;
    count += steps[at] <= ordinary ? 1 : 0;
    squares += square(step);
    products += step * previous;
    previous = step;
  }
  // Successive steps of autoregressive noise correlate by (correlation - 1) / 2.
  const double correlation =
      squares > 0 ? 1 + 2 * products / squares - kCorrelationDoubt / std::sqrt(count) : 0;
  return {std::max(squares / count / 2, square(resolution)),
          std::clamp(correlation, 0.0, kMostCorrelation)};
}

/// Judges differences between stretches of a series by the noise that given cuts leave in it.
class Judge {
 public:
  Judge(const Series& series, const Cuts& cuts, const Noise& least)
      : series_(series), cuts_(cuts), squares_(cuts.size() - 1) {
    double products = 0;
    for (std::size_t level = 0; level < squares_.size(); ++level) {
      const double mean = series.mean(cuts[level], cuts[level + 1]);
      double previous = 0;
      double sum = 0;
      for (std::size_t at = cuts[level]; at < cuts[level + 1]; ++at) {
        const double residual = series.values()[at] - mean;
        sum += square(residual);
        products += residual * previous;
        previous = residual;
      }
      squares_[level] = sum;
    }
    const double n = real_size(series);
    const double total = accurate_sum(squares_);
    // Each fitted mean takes some correlation out of the residuals.
    const double seen = total > 0 ? products / total : 0;
    const double unbiased = seen + (1 + 3 * seen) * real_size(squares_) / n;
    const double believed =
        (n * unbiased + kCorrelationWeight * kUsualCorrelation) / (n + kCorrelationWeight);
    noise_ = {std::max(total / df(), least.variance / (1 - least.correlation)),
              std::clamp(believed, least.correlation, kMostCorrelation)};
  }

  /// The p of the inner cut `cut`, corrected for the search. A cut near a sure shift had few places
  /// to be found in, so it needs less evidence.
  double p_of(std::size_t cut, double alpha) const {
    const bool left = length(cut - 1, cut) < length(cut, cut + 1);
    const std::size_t near = left ? cut - 1 : cut + 1;
    const auto near_is_sure = [&](std::size_t up_to) {
      return (left ? p_anywhere(near - 1, near, up_to) : p_anywhere(up_to, near, near + 1)) < alpha;
    };
    const bool anchored = near > 0 && near + 1 < cuts_.size() &&
                          (near_is_sure(cut) || near_is_sure(left ? cut + 1 : cut - 1));
    return anchored ? p_alone(cut - 1, cut, cut + 1) * kTestsNearby
                    : p_anywhere(cut - 1, cut, cut + 1);
  }

 private:
  // Stretches run from one cut to another.

  double df() const { return real_size(series_) - real_size(squares_); }
  double length(std::size_t from, std::size_t to) const {
    return static_cast<double>(cuts_[to] - cuts_[from]);
  }

  /// A stretch that is noisier than the rest is judged by its own noise.
  double variance_of_mean(std::size_t from, std::size_t to) const {
    const double squares = std::accumulate(&squares_[from], squares_.data() + to, 0.0);
    const double own = (squares + kSharedVarianceWeight * noise_.variance) /
                       (length(from, to) - 1 + kSharedVarianceWeight);
    return std::max(own, noise_.variance) * noise_.share_in_mean(length(from, to));
  }

  double p_alone(std::size_t from, std::size_t cut, std::size_t to) const {
    const double step = series_.mean(cuts_[cut], cuts_[to]) - series_.mean(cuts_[from], cuts_[cut]);
    const double t = step / std::sqrt(variance_of_mean(from, cut) + variance_of_mean(cut, to));
    return t_two_sided(t, df());
  }

  double p_anywhere(std::size_t from, std::size_t cut, std::size_t to) const {
    const double n = real_size(series_);
    const double tests =
        std::min(kTestsPerStretch, n) * n / std::min(length(from, cut), length(cut, to));
    const bool latest = to + 1 == cuts_.size() && length(cut, to) <= length(from, cut);
    return p_alone(from, cut, to) * (latest ? std::min(tests, kTestsAtEnd) : tests);
  }

  const Series& series_;
  const Cuts& cuts_;
  std::vector<double> squares_;  ///< Of the residuals of each level.
  Noise noise_;
};

/// Drops the cuts that fail, weakest first, but never two neighbours: either may pass once the
/// other is gone. Says whether any failed.
bool drop_weakest(Cuts& cuts, std::span<const double> p, double alpha) {
  std::vector<std::size_t> failed;
  for (std::size_t cut = 1; cut < p.size(); ++cut) {
    if (!(p[cut] < alpha)) {
      failed.push_back(cut);
    }
  }
  std::stable_sort(failed.begin(), failed.end(),
                   [&](std::size_t left, std::size_t right) { return p[left] > p[right]; });
  constexpr std::size_t kDropped = SIZE_MAX;
  for (const std::size_t cut : failed) {
    if (cuts[cut - 1] != kDropped && cuts[cut + 1] != kDropped) {
      cuts[cut] = kDropped;
    }
  }
  std::erase(cuts, kDropped);
  return !failed.empty();
}

/// Leaves the cuts that pass, each at its best place between its neighbours, and gives their p.
std::vector<double> prune(Cuts& cuts, const Series& series, const Noise& least, double alpha) {
  for (int round = 0; cuts.size() > 2; ++round) {
    for (std::size_t cut = 1; cut + 1 < cuts.size(); ++cut) {
      cuts[cut] = series.best_split(cuts[cut - 1], cuts[cut + 1]).at;
    }
    const Judge judge(series, cuts, least);
    std::vector<double> p(cuts.size() - 1);
    for (std::size_t cut = 1; cut < p.size(); ++cut) {
      p[cut] = judge.p_of(cut, alpha);
    }
    if (round == kPruneRounds || !drop_weakest(cuts, p, alpha)) {
      return p;
    }
  }
  return {};
}

/// Logarithms if all values are positive, since the noise of timings grows with their level.
/// Otherwise the values over the greatest, so that one resolution fits both.
std::vector<double> on_even_scale(std::span<const double> values) {
  const auto [least, greatest] = std::minmax_element(values.begin(), values.end());
  const bool positive = *least > 0;
  const double size = std::max(-*least, *greatest);
  std::vector<double> scaled(values.size());
  std::transform(values.begin(), values.end(), scaled.begin(),
                 [&](double value) { return positive ? std::log(value) : value / size; });
  return scaled;
}

/// Each value counts for the level that it is nearer to.
double chance_of_spikes(std::span<const double> first, std::span<const double> second,
                        double before, double after) {
  if (second.size() > first.size()) {
    std::swap(first, second);
    std::swap(before, after);
  }
  const auto strays = [&](std::span<const double> values) {
    return static_cast<double>(std::count_if(values.begin(), values.end(), [&](double value) {
      return std::abs(value - after) < std::abs(value - before);
    }));
  };
  return binomial_tail(strays(second), real_size(second),
                       (strays(first) + 0.5) / (real_size(first) + 1));
}

}  // namespace

std::vector<Shift> find_shifts(std::span<const double> series, double alpha) {
  std::vector<double> values;
  std::vector<std::size_t> indices;
  values.reserve(series.size());
  indices.reserve(series.size());
  for (std::size_t at = 0; at < series.size(); ++at) {
    if (std::isfinite(series[at])) {
      values.push_back(series[at]);
      indices.push_back(at);
    }
  }
  if (values.size() < 2 * kShortestLevel || !varies(values)) {
    return {};
  }
  const std::vector<double> scaled = on_even_scale(values);
  const Noise least = least_noise(scaled);
  const double noise = std::sqrt(least.variance);
  const Series calm(without_spikes(scaled, noise));
  Cuts cuts = propose_cuts(calm, noise);
  const std::vector<double> p = prune(cuts, calm, least, alpha);

  std::vector<Shift> shifts;
  const auto values_from = [&](std::size_t cut) {
    return std::span(values).subspan(cuts[cut], cuts[cut + 1] - cuts[cut]);
  };
  Sample level;
  double before = NAN;
  for (std::size_t cut = 0; cut < p.size(); ++cut) {
    level.assign(values_from(cut));
    const double after = level.quantile(0.5);
    if (cut > 0 && p[cut] < alpha && after != before) {
      shifts.push_back({indices[cuts[cut]], before, after,
                        finite_or_nan((after - before) / std::abs(before)), p[cut],
                        chance_of_spikes(values_from(cut - 1), values_from(cut), before, after)});
    }
    before = after;
  }
  return shifts;
}

}  // namespace coppice
