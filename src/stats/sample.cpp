#include "coppice/stats/sample.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace coppice {
namespace {

__extension__ using Wide = __int128;

/// Independent accumulators, so that the compiler can use vector instructions.
constexpr std::size_t kLanes = 8;

/// Knuth's two-sum: adds `value` to `sum`, and what rounding lost to `lost`.
void add_exactly(double& sum, double& lost, double value) {
  const double total = sum + value;
  const double arrived = total - sum;
  lost += (sum - (total - arrived)) + (value - arrived);
  sum = total;
}

/// Maps the bits of doubles to integers of the same order, and back.
std::int64_t flip_negative(std::int64_t bits) {
  return bits ^ ((bits >> 63) & std::numeric_limits<std::int64_t>::max());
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
    std::array<double, kLanes> sums{};
    std::array<double, kLanes> losses{};
    for (; at + kLanes <= values.size(); at += kLanes) {
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        add_exactly(sums[lane], losses[lane], values[at + lane]);
      }
    }
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      add_exactly(sum, lost, sums[lane]);
      lost += losses[lane];
    }
  }
  for (; at < values.size(); ++at) {
    add_exactly(sum, lost, values[at]);
  }
  return std::isfinite(sum) ? sum + lost : sum;
}

struct Sample::Sorter {
  hwy::Sorter sort;
};

Sample::Sample() = default;
Sample::Sample(std::span<const double> values) { assign(values); }
Sample::Sample(Sample&& other) noexcept = default;
Sample& Sample::operator=(Sample&& other) noexcept = default;
Sample::~Sample() = default;

void Sample::forget() {
  sorted_.clear();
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
  std::transform(cells.begin(), cells.end(), values_.begin(),
                 [type](Cell cell) { return cell.as_real(type); });
}

std::span<const double> Sample::sorted() {
  if (sorted_.size() == size()) {
    return sorted_;
  }
  if (min() == max()) {
    sorted_.assign(size(), min());
    return sorted_;
  }
  // Highway's sort of doubles loses infinities in some releases; its sort of integers is safe.
  keys_.resize(size());
  std::transform(values_.begin(), values_.end(), keys_.begin(),
                 [](double value) { return flip_negative(std::bit_cast<std::int64_t>(value)); });
  if (!sorter_) {
    sorter_ = std::make_unique<Sorter>();
  }
  sorter_->sort(keys_.data(), keys_.size(), hwy::SortAscending());
  sorted_.resize(size());
  std::transform(keys_.begin(), keys_.end(), sorted_.begin(),
                 [](std::int64_t key) { return std::bit_cast<double>(flip_negative(key)); });
  return sorted_;
}

void Sample::find_extremes() {
  std::array<double, kLanes> low{};
  low.fill(values_.empty() ? NAN : values_[0]);
  std::array<double, kLanes> high = low;
  std::size_t at = 0;
  for (; at + kLanes <= size(); at += kLanes) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      low[lane] = std::min(low[lane], values_[at + lane]);
      high[lane] = std::max(high[lane], values_[at + lane]);
    }
  }
  for (; at < size(); ++at) {
    low[0] = std::min(low[0], values_[at]);
    high[0] = std::max(high[0], values_[at]);
  }
  min_ = *std::min_element(low.begin(), low.end());
  max_ = *std::max_element(high.begin(), high.end());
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
  if (!variance_) {
    const auto count = static_cast<double>(size());
    scratch_.resize(size());
    std::span<const double> values = values_;
    double centre = mean();
    if (is_integer()) {
      // Differences are exact where the integers themselves are too large for a double.
      const Wide origin = widened(cells_[0], type_);
      std::transform(cells_.begin(), cells_.end(), scratch_.begin(),
                     [&](Cell cell) { return static_cast<double>(widened(cell, type_) - origin); });
      values = scratch_;
      centre = accurate_sum(values) / count;
    }
    double drift = 0;  // What the rounding of the mean leaves in the deviations.
    for (std::size_t at = 0; at < size(); ++at) {
      const double deviation = values[at] - centre;
      drift += deviation;
      scratch_[at] = deviation * deviation;
    }
    variance_ = std::max(accurate_sum(scratch_) - drift * drift / count, 0.0) / (count - 1);
  }
  return *variance_;
}

double Sample::quantile(double fraction) {
  if (values_.empty()) {
    return NAN;
  }
  const std::span<const double> values = sorted();
  const double position = static_cast<double>(size() - 1) * fraction;
  const auto below = static_cast<std::size_t>(position);
  const double share = position - static_cast<double>(below);
  const double low = values[below];
  if (share == 0 || low == values[below + 1]) {
    return low;
  }
  const double high = values[below + 1];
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
