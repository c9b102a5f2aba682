// Models, clusters and change points must recover what was planted.

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>

#include "coppice/core/error.hpp"
#include "coppice/stats/change_points.hpp"
#include "coppice/stats/cluster.hpp"
#include "coppice/stats/model_fitter.hpp"
#include "stats/noise.hpp"

namespace coppice::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsNan;

const std::vector<std::string> names{"p", "n", "m"};
const Values ranks{4, 8, 16, 32, 64};

using Law = std::function<double(double p, double n, double m)>;

ScalingModel fit(const Values& parameter, const Values& values, ModelOptions options = {}) {
  return ModelFitter(std::vector<std::span<const double>>{parameter}, options).fit(values);
}

/// Runs at every combination of `ranks` for each parameter.
struct Study {
  std::size_t parameters = 1;
  std::size_t repeats = 1;
  ModelOptions options;

  ScalingModel model(const Law& law) const {
    std::array<Values, 3> columns;
    Values values;
    const auto points = static_cast<std::size_t>(std::pow(5, parameters));
    for (std::size_t run = 0; run < points * repeats; ++run) {
      columns[0].push_back(ranks[run % 5]);
      columns[1].push_back(ranks[run / 5 % 5]);
      columns[2].push_back(ranks[run / 25 % 5]);
      values.push_back(law(columns[0].back(), columns[1].back(), columns[2].back()));
    }
    const std::vector<std::span<const double>> used(columns.begin(), columns.begin() + parameters);
    return ModelFitter(used, options).fit(values);
  }

  std::string formula(const Law& law) const {
    return model(law).formula(std::span(names).first(parameters));
  }

  /// In how many of 50 noisy studies the terms are these.
  int recoveries(const Law& law, const std::vector<std::array<Factor, 3>>& terms) const {
    Noise noise;
    int count = 0;
    for (int trial = 0; trial < 50; ++trial) {
      const ScalingModel found =
          model([&](double p, double n, double m) { return noise.around(law(p, n, m)); });
      count += std::ranges::equal(found.terms, terms, {}, &ModelTerm::factors) ? 1 : 0;
    }
    return count;
  }
};

double constant_law(double /*p*/, double /*n*/, double /*m*/) { return 7; }

TEST(Models, ExactLawsComeBackAsWritten) {
  for (const ModelChoice choice : {ModelChoice::extrap, ModelChoice::robust}) {
    const Study study{1, 1, {choice, true}};
    EXPECT_EQ(
        study.formula([](auto p, auto...) { return 3 + 2 * p * std::sqrt(p) * std::log2(p); }),
        "3 + 2 * p^(3/2) * log2(p)");
    EXPECT_EQ(study.formula([](auto p, auto...) { return 1 + 90 / p; }), "1 + 90 * p^(-1)");
    EXPECT_EQ(study.formula([](auto p, auto...) { return 50 - std::pow(std::log2(p), 2); }),
              "50 - 1 * log2(p)^2");
    EXPECT_EQ(study.formula(constant_law), "7");
  }
  EXPECT_EQ((Study{3}.formula([](auto p, auto n, auto m) { return 5 + p * n / 4 + 3 * m * m; })),
            "5 + 0.25 * p * n + 3 * m^2");
}

TEST(Models, ErrorsAreThoseOfRefittingWithoutEachPoint) {
  // The last point outweighs the others by more than a double has digits.
  const Values p{1, 2, 3, 4, 1e4};
  const Values y{13, 26.5, 63, 139, 2e12};
  const ScalingModel model = fit(p, y);
  ASSERT_EQ(model.terms.at(0).factors[0], (Factor{3}));
  double smape = 0;
  for (std::size_t out = 0; out < 5; ++out) {
    // The slope of least squares, from the differences of all pairs.
    long double rise = 0;
    long double run = 0;
    long double sum_x = 0;
    long double sum_y = 0;
    for (std::size_t pair = 0; pair < 25; ++pair) {
      if (const auto [i, j] = std::pair(pair / 5, pair % 5); i != out && j != out) {
        const long double dx = std::pow(p[i], 3) - std::pow(p[j], 3);
        rise += dx * (y[i] - y[j]);
        run += dx * dx;
        sum_x += std::pow(p[i], 3);
        sum_y += y[i];
      }
    }
    const auto guess =
        static_cast<double>(sum_y / 16 + rise / run * (std::pow(p[out], 3) - sum_x / 16));
    smape += 40 * std::abs(guess - y[out]) / (guess + y[out]);
  }
  EXPECT_NEAR(model.errors.smape, smape, 1e-3);
}

TEST(Models, AConstantHasNoR2AndAPredictionMayBeNegative) {
  const ScalingModel flat = fit(ranks, {9, 11, 10, 11, 9});
  EXPECT_THAT(flat.terms, IsEmpty());
  EXPECT_DOUBLE_EQ(flat.errors.rss, 4);
  EXPECT_THAT(flat.errors.adjusted_r2, IsNan());
  EXPECT_NEAR(fit(ranks, {96, 92, 84, 68, 36}).predict(Values{512}), -412, 1e-9);
}

TEST(Models, NeedThreeFinitePoints) {
  EXPECT_FALSE(fit({}, {}).exists());
  EXPECT_FALSE(fit({1, 1, 2, 2}, {1, 2, 3, 4}).exists());
  EXPECT_FALSE(fit({1, 2, INFINITY}, {1, 2, 3}).exists());
  EXPECT_FALSE(fit({1, 2, 3}, {1, 2, INFINITY}).exists());
  EXPECT_THROW(ModelFitter({}), UsageError);
  EXPECT_THROW((Study{2, 1, {ModelChoice::extrap}}.model(constant_law)), UsageError);
}

TEST(Models, NoiseDoesNotGrow) {
  EXPECT_GE((Study{1, 1, {ModelChoice::robust}}.recoveries(constant_law, {})), 48);
  EXPECT_GE((Study{1, 5}.recoveries(constant_law, {})), 48);
  EXPECT_GE((Study{3}.recoveries(constant_law, {})), 48);
}

TEST(Models, NoisyLawsAreRecovered) {
  constexpr Factor kNo;
  constexpr Factor kLinear{1};
  constexpr Factor kLog{0, 1, 1};
  EXPECT_GE((Study{1, 5}.recoveries([](auto p, auto...) { return 5 + p * std::log2(p); },
                                    {{Factor{1, 1, 1}}})),
            45);
  EXPECT_GE((Study{2, 3, {.negative_exponents = true}}.recoveries(
                [](auto p, auto n, auto) { return 1 + n / p + std::log2(p); },
                {{kLog}, {Factor{-1}, kLinear}})),
            45);
  EXPECT_GE((Study{3}.recoveries([](auto p, auto n, auto m) { return 50 + p * n + m * m; },
                                 {{kLinear, kLinear}, {kNo, kNo, Factor{2}}})),
            45);
}

TEST(Clusters, FollowTheirDefinitions) {
  const Clustering found = k_means(Values{10, 0, INFINITY, 2, 30, 12}, 1, {.clusters = 3});
  EXPECT_THAT(found.labels, ElementsAre(0, 1, kNone, 1, 2, 0));
  EXPECT_THAT(found.sizes, ElementsAre(2, 2, 1));
  EXPECT_THAT(found.centres, ElementsAre(11, 1, 30));
  EXPECT_EQ(found.inertia, 4);
  EXPECT_DOUBLE_EQ(found.silhouette, (2 * 7.0 / 9 + 2 * 9.0 / 11) / 5);
}

TEST(Clusters, AreNoMoreThanTheDistinctPoints) {
  EXPECT_THAT(k_means(Values{1, 5, 1, 5}, 1, {.clusters = 3}).sizes, ElementsAre(2, 2));
  const Clustering alike = k_means(Values{3, 3, 3}, 1);
  EXPECT_THAT(alike.sizes, ElementsAre(3));
  EXPECT_THAT(alike.silhouette, IsNan());
  EXPECT_THAT(k_means({}, 2).sizes, IsEmpty());
  EXPECT_THROW(k_means({}, 2, {.clusters = kMaxClusters + 1}), UsageError);
}

TEST(Clusters, PlantedGroupsAreFoundEvenIfTiny) {
  constexpr std::size_t kColumns = 9;
  Noise noise;
  Values points;
  std::vector<std::uint32_t> groups;
  for (std::uint32_t row = 0; row < 20'000; ++row) {
    groups.push_back(row < 19'997 ? row % 4 : 4);
    for (std::size_t column = 0; column < kColumns; ++column) {
      points.push_back(noise.around(groups.back() == 4 ? 30 : column == groups.back() ? 2 : 1));
    }
  }
  EXPECT_EQ(k_means(points, kColumns, {.clusters = 5}).labels, groups);
  points.resize(5'000 * kColumns);
  groups.resize(5'000);
  EXPECT_EQ(k_means(points, kColumns).labels, groups);
  EXPECT_EQ(k_means(points, kColumns).silhouette, k_means(points, kColumns).silhouette);
}

TEST(Clusters, StandardizingEvensOutTheColumns) {
  Values points{10, 0.1, 20, 0.1, 30, 0.1};
  standardize(points, 2);
  EXPECT_THAT(points, testing::Pointwise(testing::DoubleEq(), Values{-1, 0, 0, 0, 1, 0}));
}

struct Step {
  std::size_t at;
  double factor;
};

/// 200 nights with 2% noise, a correlation of 0.25 between nights, and 1% spikes.
Values history(Noise& noise, const std::vector<Step>& steps) {
  Values nights(200);
  double wander = noise.normal();
  for (std::size_t night = 0; night < nights.size(); ++night) {
    wander = 0.25 * wander + std::sqrt(1 - 0.25 * 0.25) * noise.normal();
    nights[night] =
        (1 + 0.02 * wander) * (noise.uniform() < 0.01 ? 1.1 + 0.4 * noise.uniform() : 1);
    for (const Step& step : steps) {
      nights[night] *= night >= step.at ? step.factor : 1;
    }
  }
  return nights;
}

/// In how many of 1,000 histories each step is found within 4 nights.
int detections(const std::vector<Step>& steps) {
  Noise noise;
  int count = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const std::vector<Shift> shifts = find_shifts(history(noise, steps));
    const auto is_found = [&](const Step& step) {
      return std::ranges::any_of(shifts, [&](const Shift& shift) {
        return shift.at + 4 >= step.at && shift.at <= step.at + 4;
      });
    };
    count += std::ranges::all_of(steps, is_found) ? 1 : 0;
  }
  return count;
}

TEST(ChangePoints, FindPlantedShifts) {
  EXPECT_GE(detections({{120, 1.05}}), 950);
  EXPECT_GE(detections({{60, 1.1}, {70, 1.1}}), 990);
  EXPECT_GE(detections({{60, 1.1}, {70, 1 / 1.1}}), 990);
  EXPECT_GE(detections({{60, 1.05}, {70, 1.05}}), 750);
  EXPECT_GE(detections({{197, 1.1}}), 950);
}

TEST(ChangePoints, ManyLargeShiftsAreNotTakenForNoise) {
  std::vector<Step> steps;
  for (std::size_t at = 12; at < 195; at += 12) {
    steps.push_back({at, at % 24 == 0 ? 0.5 : 2});
  }
  EXPECT_GE(detections(steps), 990);
}

TEST(ChangePoints, RarelyRaiseFalseAlarms) {
  Noise noise;
  int alarms = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    alarms += find_shifts(history(noise, {})).empty() ? 0 : 1;
  }
  EXPECT_LE(alarms, 30);
}

TEST(ChangePoints, GiveTheLevelsOnBothSides) {
  Values series(30, 8);
  std::fill(series.begin() + 20, series.end(), 10);
  series[3] = INFINITY;
  series[25] = 99;
  const double all_ten_stray = std::pow(0.5 / 20, 10);
  EXPECT_THAT(find_shifts(series), ElementsAre(testing::FieldsAre(
                                       20, 8, 10, 0.25, testing::Lt(1e-9),
                                       testing::DoubleNear(all_ten_stray, all_ten_stray * 1e-9))));
}

TEST(ChangePoints, SpikesAndTicksOfAClockAreNoShifts) {
  Noise noise;
  for (const std::size_t at : {0, 1, 50, 197, 198}) {
    Values series = history(noise, {});
    series[at] = series[at + 1] = 5;
    EXPECT_THAT(find_shifts(series), IsEmpty()) << at;
  }
  Values ticks(200, 10);
  for (const std::size_t at : {20, 70, 71, 73, 150}) {
    ticks[at] = 11;
  }
  EXPECT_THAT(find_shifts(ticks), IsEmpty());
  EXPECT_THAT(find_shifts(Values(50, 0)), IsEmpty());
  EXPECT_THAT(find_shifts(Values{1, 1, 1, 9, 9}), IsEmpty());
}

}  // namespace
}  // namespace coppice::test
