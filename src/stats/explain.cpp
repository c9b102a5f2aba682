#include "coppice/stats/explain.hpp"

#include <algorithm>
#include <vector>

#include "coppice/stats/distributions.hpp"
#include "stats/numeric.hpp"

namespace coppice {
namespace {

/// Sums are taken from the level's first value, which keeps them accurate in one pass.
struct Level {
  double origin = 0;
  double count = 0;
  double sum = 0;
  double squares = 0;
};

/// The levels that occur, in order of appearance. The time taken does not depend on the others.
std::vector<Level> gather_levels(std::span<const double> values,
                                 std::span<const std::uint32_t> codes) {
  // Never cleared: an entry counts only if `code_at` confirms it.
  thread_local std::vector<std::uint32_t> known_places;
  std::vector<std::uint32_t>& places = known_places;
  std::vector<std::uint32_t> code_at;
  std::vector<Level> levels;
  for (std::size_t at = 0; at < values.size(); ++at) {
    const std::uint32_t code = codes[at] + 1;  // kNone wraps round to 0.
    if (code >= places.size()) {
      places.resize(std::size_t{code} + 1);
    }
    std::uint32_t& place = places[code];
    if (place >= code_at.size() || code_at[place] != code) {
      place = static_cast<std::uint32_t>(code_at.size());
      code_at.push_back(code);
      levels.push_back({.origin = values[at]});
    }
    Level& level = levels[place];
    const double offset = values[at] - level.origin;
    level.count += 1;
    level.sum += offset;
    level.squares += square(offset);
  }
  return levels;
}

/// How much greater squared errors are from the mean of the other values than from that of all.
double leaving_out(double count) { return square(count / (count - 1)); }

}  // namespace

Explanation explain(Sample& sample, std::span<const std::uint32_t> levels) {
  const std::vector<Level> found = gather_levels(sample.values(), levels);
  if (found.size() < 2 || found.size() == sample.size() || !std::isnormal(sample.variance())) {
    return {found.size()};
  }
  const double n = real_size(sample);
  const double mean = sample.mean();
  double between = 0;
  double within = 0;
  double unpredicted = 0;
  for (const Level& level : found) {
    const double apart = level.count * square(level.origin - mean + level.sum / level.count);
    const double inside = std::max(level.squares - square(level.sum) / level.count, 0.0);
    between += apart;
    within += inside;
    unpredicted += level.count > 1 ? inside * leaving_out(level.count) : apart * leaving_out(n);
  }
  const double total = between + within;
  const double df_between = real_size(found) - 1;
  const double df_within = n - real_size(found);
  const double f = (between / df_between) / (within / df_within);
  return {.levels = found.size(),
          .share = std::max(1 - unpredicted / (total * leaving_out(n)), 0.0),
          .eta_squared = between / total,
          .f = f,
          .p = f_tail(f, df_between, df_within)};
}

}  // namespace coppice
