// Extra-P's choice of a model in one parameter: the least SMAPE when each point is left out in
// turn.

#include <algorithm>

#include "stats/model_search.hpp"
#include "stats/numeric.hpp"

namespace coppice {
namespace {

/// The least-squares line through some points, kept as means and centred sums.
struct Line {
  double count = 0;
  double x = 0;
  double y = 0;
  double xx = 0;
  double xy = 0;

  double slope() const { return xy / xx; }
  double intercept() const { return y - slope() * x; }

  Line without(double point_x, double point_y) const {
    const double share = 1 / (count - 1);
    const double dx = point_x - x;
    const double dy = point_y - y;
    return {count - 1, x - dx * share, y - dy * share, xx - dx * dx * (1 + share),
            xy - dx * dy * (1 + share)};
  }
};

Line line_through(std::span<const double> x, std::span<const double> y) {
  Line line{real_size(x)};
  for (std::size_t at = 0; at < x.size(); ++at) {
    line.x += x[at];
    line.y += y[at];
  }
  line.x /= line.count;
  line.y /= line.count;
  for (std::size_t at = 0; at < x.size(); ++at) {
    line.xx += square(x[at] - line.x);
    line.xy += (x[at] - line.x) * (y[at] - line.y);
  }
  return line;
}

/// For each point, the size below which Extra-P takes a constant fitted without it to be 0.
std::vector<double> negligible_constants(std::span<const double> means) {
  double least = INFINITY;
  double second = INFINITY;
  for (const double mean : means) {
    second = std::min(second, std::max(least, mean));
    least = std::min(least, mean);
  }
  std::vector<double> limits(means.size());
  std::transform(means.begin(), means.end(), limits.begin(), [&](double mean) {
    const double other = mean == least ? second : least;
    return kNegligible * (other == 0 ? 1 : std::abs(other));
  });
  return limits;
}

void predict_from_others(const Line& line, std::span<const double> x, std::span<const double> y,
                         std::span<const double> negligible, std::span<double> predicted) {
  const auto predict = [&](const Line& others, std::size_t at) {
    const double constant = others.intercept();
    predicted[at] = (std::abs(constant) < negligible[at] ? 0 : constant) + others.slope() * x[at];
  };
  const std::size_t last = x.size() - 1;
  for (std::size_t at = 1; at < last; ++at) {
    predict(line.without(x[at], y[at]), at);
  }
  // The factors are monotonic, so only an end can outweigh all other points. Subtracting it from
  // the sums would leave rounding errors alone.
  predict(line_through(x.last(last), y.last(last)), 0);
  predict(line_through(x.first(last), y.first(last)), last);
}

}  // namespace

std::optional<ScalingModel> choose_as_extrap(const Candidates& candidates,
                                             std::span<const double> means, double constant_smape) {
  const std::vector<double> negligible = negligible_constants(means);
  std::vector<double> predicted(means.size());
  std::vector<double> best_predicted(means.size());
  double best_smape = constant_smape;
  const Candidate* best = nullptr;
  for (const Candidate& candidate : candidates) {
    const Line line = line_through(candidate.values, means);
    predict_from_others(line, candidate.values, means, negligible, predicted);
    const double error = smape(means, predicted);
    if (error < best_smape && contributes(line.slope(), candidate.values, means)) {
      best = &candidate;
      best_smape = error;
      best_predicted.swap(predicted);
    }
  }
  if (best == nullptr) {
    return std::nullopt;
  }
  const Line line = line_through(best->values, means);
  return ScalingModel{
      line.intercept(), {{line.slope(), {best->factor}}}, fit_errors(means, best_predicted, 1)};
}

}  // namespace coppice
