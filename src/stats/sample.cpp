#include "coppice/stats/sample.hpp"

#include <algorithm>
#include <array>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>
#include <numeric>
#include <utility>

namespace coppice {
namespace {

__extension__ using Wide = __int128;

/// Two doubles in one register, which every x86-64 and AArch64 processor has.
using Pair = double __attribute__((vector_size(16)));
/// Loops keep this many pairs of independent accumulators.
constexpr std::size_t kPairs = 4;
constexpr std::size_t kLanes = 2 * kPairs;
using Lanes = std::array<Pair, kPairs>;

/// Calls `take(pair, values)` for all but the last few values, whose start it returns.
template <class Take>
std::size_t in_pairs(std::span<const double> values, const Take& take) {
  std::size_t at = 0;
  for (; at + kLanes <= values.size(); at += kLanes) {
    for (std::size_t pair = 0; pair < kPairs; ++pair) {
      take(pair, Pair{values[at + 2 * pair], values[at + 2 * pair + 1]});
    }
  }
  return at;
}

/// Knuth's two-sum: adds `value` to `sum`, and what rounding lost to `lost`.
template <class Number>
void add_exactly(Number& sum, Number& lost, Number value) {
  const Number total = sum + value;
  const Number arrived = total - sum;
  lost += (sum - (total - arrived)) + (value - arrived);
  sum = total;
}

/// The sum of the deviations from `centre`, and that of their squares. Squares cannot cancel, so
/// adding them in short blocks is accurate to a few roundings.
std::pair<double, double> sum_deviations(std::span<const double> values, double centre) {
  constexpr std::size_t kBlock = 32 * kLanes;
  double drift = 0;
  double squares = 0;
  double lost = 0;
  for (std::size_t first = 0; first < values.size(); first += kBlock) {
    const std::span<const double> block =
        values.subspan(first, std::min(kBlock, values.size() - first));
    Lanes drifts{};
    Lanes sums{};
    const std::size_t rest = in_pairs(block, [&](std::size_t pair, Pair both) {
      drifts[pair] += both - centre;
      sums[pair] += (both - centre) * (both - centre);
    });
    double sum = 0;
    for (const double value : block.subspan(rest)) {
      drift += value - centre;
      sum += (value - centre) * (value - centre);
    }
    for (std::size_t pair = 0; pair < kPairs; ++pair) {
      drift += drifts[pair][0] + drifts[pair][1];
      sum += sums[pair][0] + sums[pair][1];
    }
    add_exactly(squares, lost, sum);
  }
  return {drift, std::isfinite(squares) ? squares + lost : squares};
}

/// An integer in the order of the doubles; the same for both zeros.
std::uint64_t key_of(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value + 0.0);
  return bits ^ (-(bits >> 63U) | std::uint64_t{1} << 63U);
}

constexpr std::size_t kMostRanked = 64;

/// Counts the lesser values of each. For a few, that beats the wrong guesses of a sort's branches.
void sort_by_ranking(std::span<const double> values, double* sorted) {
  std::array<Pair, kMostRanked / 2> pairs;
  const std::size_t count = (values.size() + 1) / 2;
  for (std::size_t pair = 0; pair < count; ++pair) {
    pairs[pair] =
        Pair{values[2 * pair], 2 * pair + 1 < values.size() ? values[2 * pair + 1] : HUGE_VAL};
  }
  std::array<std::uint8_t, kMostRanked> equals{};
  for (const double value : values) {
    decltype(Pair{} < Pair{}) lesser{};
    for (std::size_t pair = 0; pair < count; ++pair) {
      lesser -= pairs[pair] < value;
    }
    const auto rank = static_cast<std::size_t>(lesser[0] + lesser[1]);
    sorted[rank + equals[rank]++] = value;
  }
}

Wide widened(Cell cell, Type type) {
  return type == Type::integer ? Wide{cell.integer()} : Wide{cell.bits};
}

Wide wide_sum(std::span<const Cell> cells, Type type) {
  Wide sum = 0;
  for (const Cell cell : cells) {
    sum += widened(cell, type);
  }
  return sum;
}

auto ascending(Type type) {
  return [type](Cell left, Cell right) { return widened(left, type) < widened(right, type); };
}

}  // namespace

double accurate_sum(std::span<const double> values) {
  double sum = 0;
  double lost = 0;
  std::size_t at = 0;
  if (values.size() >= 2 * kLanes) {
    Lanes sums{};
    Lanes losses{};
    at = in_pairs(
        values, [&](std::size_t pair, Pair both) { add_exactly(sums[pair], losses[pair], both); });
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      add_exactly<double>(sum, lost, sums[lane / 2][lane % 2]);
      lost += losses[lane / 2][lane % 2];
    }
  }
  for (; at < values.size(); ++at) {
    add_exactly(sum, lost, values[at]);
  }
  return std::isfinite(sum) ? sum + lost : sum;
}

void Sample::forget() {
  bucket_ends_.clear();
  is_sorted_ = false;
  min_ = max_ = sum_ = variance_ = std::nullopt;
}

void Sample::assign(std::span<const double> values) {
  forget();
  cells_ = {};
  type_ = Type::real;
  values_.assign(values.begin(), values.end());
}

void Sample::assign(std::span<const Cell> cells, Type type) {
  forget();
  cells_ = cells;
  type_ = type;
  values_.resize(cells.size());
  if (type == Type::real) {
    std::transform(cells.begin(), cells.end(), values_.begin(),
                   [](Cell cell) { return cell.real(); });
  } else {
    std::transform(cells.begin(), cells.end(), values_.begin(),
                   [type](Cell cell) { return cell.as_real(type); });
  }
}

/// One counting pass puts each value near its place. A quantile then needs only one small bucket
/// put in order.
void Sample::fill_buckets() {
  if (!bucket_ends_.empty()) {
    return;
  }
  if (size() <= kMostRanked || min() == max()) {
    bucketed_.assign(values_.begin(), values_.end());
    bucket_ends_.push_back(static_cast<std::uint32_t>(size()));
    if (size() <= kMostRanked) {
      sort_by_ranking(values_, bucketed_.data());
    }
    is_sorted_ = true;
    return;
  }
  constexpr std::size_t kMostBuckets = 8192;
  const std::uint64_t least = key_of(min());
  const std::uint64_t range = key_of(max()) - least;
  const int shift =
      std::max(0, std::countl_zero(std::min(size() / 2, kMostBuckets)) - std::countl_zero(range));
  const auto bucket_of = [=](double value) { return (key_of(value) - least) >> shift; };

  bucket_ends_.assign((range >> shift) + 1, 0);
  std::uint32_t* const ends = bucket_ends_.data();
  for (const double value : values_) {
    ++ends[bucket_of(value)];
  }
  std::exclusive_scan(bucket_ends_.begin(), bucket_ends_.end(), ends, 0U);
  bucketed_.resize(size());
  double* const bucketed = bucketed_.data();
  for (const double value : values_) {
    bucketed[ends[bucket_of(value)]++] = value;
  }
}

double Sample::nth(std::size_t rank) {
  fill_buckets();
  if (!is_sorted_) {
    const auto end = std::upper_bound(bucket_ends_.begin(), bucket_ends_.end(), rank);
    double* const values = bucketed_.data();
    std::nth_element(values + (end == bucket_ends_.begin() ? 0 : end[-1]), values + rank,
                     values + *end);
  }
  return bucketed_[rank];
}

std::span<const double> Sample::sorted() {
  fill_buckets();
  if (!std::exchange(is_sorted_, true)) {
    std::uint32_t start = 0;
    for (const std::uint32_t end : bucket_ends_) {
      boost::sort::pdqsort_branchless(bucketed_.data() + std::exchange(start, end),
                                      bucketed_.data() + end);
    }
  }
  return bucketed_;
}

void Sample::find_extremes() {
  double least = values_.empty() ? NAN : values_[0];
  double greatest = least;
  Lanes low{};
  low.fill(Pair{least, least});
  Lanes high = low;
  const std::size_t rest = in_pairs(values_, [&](std::size_t pair, Pair both) {
    low[pair] = both < low[pair] ? both : low[pair];
    high[pair] = both > high[pair] ? both : high[pair];
  });
  for (std::size_t pair = 0; pair < kPairs && rest > 0; ++pair) {
    least = std::min({least, low[pair][0], low[pair][1]});
    greatest = std::max({greatest, high[pair][0], high[pair][1]});
  }
  for (const double value : values().subspan(rest)) {
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  min_ = least;
  max_ = greatest;
}

double Sample::min() {
  if (!min_) {
    find_extremes();
  }
  return *min_;
}

double Sample::max() {
  if (!max_) {
    find_extremes();
  }
  return *max_;
}

double Sample::sum() {
  if (values_.empty()) {
    return NAN;
  }
  if (!sum_) {
    sum_ = is_integer() ? static_cast<double>(wide_sum(cells_, type_)) : accurate_sum(values_);
  }
  return *sum_;
}

double Sample::mean() { return min() == max() ? min() : sum() / static_cast<double>(size()); }

double Sample::variance() {
  if (size() < 2) {
    return NAN;
  }
  if (min() == max() && std::isfinite(min()) && !is_integer()) {
    return 0;
  }
  if (!variance_) {
    const auto count = static_cast<double>(size());
    std::span<const double> values = values_;
    double centre = mean();
    if (is_integer()) {
      // Differences are exact where the integers themselves are too large for a double.
      scratch_.resize(size());
      const Wide origin = widened(cells_[0], type_);
      std::transform(cells_.begin(), cells_.end(), scratch_.begin(),
                     [&](Cell cell) { return static_cast<double>(widened(cell, type_) - origin); });
      values = scratch_;
      centre = accurate_sum(values) / count;
    }
    // The deviations would add up to zero, but for the rounding of the mean.
    const auto [drift, squares] = sum_deviations(values, centre);
    variance_ = std::max(squares - drift * drift / count, 0.0) / (count - 1);
  }
  return *variance_;
}

double Sample::quantile(double fraction) {
  if (values_.empty()) {
    return NAN;
  }
  if (min() == max()) {
    return min();
  }
  const double position = static_cast<double>(size() - 1) * fraction;
  const auto below = static_cast<std::size_t>(position);
  const double share = position - static_cast<double>(below);
  const double low = nth(below);
  const double high = share == 0 ? low : nth(below + 1);
  if (low == high) {
    return low;
  }
  if (share == 0.5 || !std::isfinite(high - low)) {
    return low * (1 - share) + high * share;
  }
  return low + (high - low) * share;
}

std::optional<Cell> Sample::exact_min() const {
  return *std::min_element(cells_.begin(), cells_.end(), ascending(type_));
}

std::optional<Cell> Sample::exact_max() const {
  return *std::max_element(cells_.begin(), cells_.end(), ascending(type_));
}

std::optional<Cell> Sample::exact_sum() const {
  const Wide sum = wide_sum(cells_, type_);
  const Cell cell{static_cast<std::uint64_t>(sum)};
  return widened(cell, type_) == sum ? std::optional(cell) : std::nullopt;
}

}  // namespace coppice
