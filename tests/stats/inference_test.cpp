// Summaries, tests and correlations. Values with many digits are SciPy's or NumPy's.

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "coppice/core/error.hpp"
#include "coppice/stats/correlation.hpp"
#include "coppice/stats/explain.hpp"
#include "coppice/stats/false_discovery.hpp"
#include "coppice/stats/histogram.hpp"
#include "coppice/stats/mann_whitney.hpp"
#include "coppice/stats/outliers.hpp"
#include "coppice/stats/statistic.hpp"
#include "coppice/stats/two_sample.hpp"
#include "stats/noise.hpp"

namespace coppice::test {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsNan;

const Values skewed{2.1, 3.4, 1.9, 5.6, 4.4, 3.8, 2.7, 9.5, 3.1, 4.0, 2.2, 3.6};
const Values higher{4.9, 6.1, 5.2, 3.4, 7.7, 6.1, 5.8};

double statistic(std::string_view name, const Values& values) {
  Sample sample(values);
  return find_statistic(name).compute(sample);
}

template <class Function, class... More>
auto of_both(Function function, const Values& first, const Values& second, More... more) {
  Sample left(first);
  Sample right(second);
  return function(left, right, more...);
}

Ranking ranked(const Values& values) {
  Sample sample(values);
  return Ranking(sample);
}

TEST(Statistics, FollowTheirDefinitions) {
  const Values values{4, 1, 2, 8, 16};  // Mean 6.2, variance 37.2.
  EXPECT_DOUBLE_EQ(statistic("cv", values), std::sqrt(37.2) / 6.2);
  EXPECT_DOUBLE_EQ(statistic("sem", values), std::sqrt(7.44));
  EXPECT_DOUBLE_EQ(statistic("geomean", values), 4);
  EXPECT_EQ(statistic("geomean", {0, 3}), 0);
  EXPECT_EQ(statistic("iqr", values), 6);
  EXPECT_NEAR(statistic("ci95_t_high", values), 6.2 + 2.776445105198 * std::sqrt(7.44), 1e-10);
  EXPECT_NEAR(statistic("ci99.9_z_low", values), 6.2 - 3.290526731492 * std::sqrt(7.44), 1e-10);
}

TEST(Statistics, NameIntervalsOneWayAndRefuseWrongOnes) {
  EXPECT_EQ(find_statistic("CI90.0_T_LOW").name, "ci90_t_low");
  for (const char* name : {"ci100_t_low", "ci0_z_low", "cinan_t_low", "ci95_", "ci95_t", "ci_"}) {
    EXPECT_THROW(find_statistic(name), UsageError) << name;
  }
}

TEST(Statistics, AreNanWhereUndefined) {
  for (const Statistic& each : named_statistics()) {
    EXPECT_EQ(std::isnan(statistic(each.name, {})), each.name != "count") << each.name;
  }
  for (const char* name : {"cv", "sem", "ci95_t_low", "ci95_z_high", "shapiro_w"}) {
    EXPECT_THAT(statistic(name, {3}), IsNan()) << name;
    EXPECT_THAT(statistic(name, {1, 2, INFINITY}), IsNan()) << name;
  }
  EXPECT_THAT(statistic("shapiro_p", {1, 2}), IsNan());
  EXPECT_THAT(statistic("shapiro_p", {0.1, 0.1, 0.1}), IsNan());
  EXPECT_THAT(statistic("cv", {-1, 1}), IsNan());
  EXPECT_THAT(statistic("geomean", {-1, -4}), IsNan());
}

TEST(Statistics, MadIsTheMedianOfTheDistances) {
  Noise noise;
  for (std::size_t size = 1; size < 60; ++size) {
    const Values values = noise.whole_numbers(size, size % 2 == 0 ? 1 + size / 3 : 1000);
    Values distances;
    for (const double value : values) {
      distances.push_back(std::abs(value - statistic("median", values)));
    }
    EXPECT_EQ(statistic("mad", values), statistic("median", distances)) << size;
  }
  EXPECT_EQ(statistic("mad", {-INFINITY, 1, 2, 4, INFINITY}), 2);
}

TEST(Statistics, ShapiroWilkHoldsInEachRangeOfSizes) {
  EXPECT_NEAR(statistic("shapiro_w", {0, 0, 1}), 0.75, 1e-12);
  EXPECT_NEAR(statistic("shapiro_p", {0, 0, 1}), 0, 1e-12);
  EXPECT_NEAR(statistic("shapiro_p", {1, 2, 3}), 1, 1e-6);
  for (const auto& [size, w, p] : {std::tuple{4, 0.87603183, 0.32196480},
                                   {5, 0.93208494, 0.61065590},
                                   {7, 0.95611888, 0.78482887},
                                   {12, 0.79549451, 0.00833030}}) {
    const Values values(skewed.begin(), skewed.begin() + size);
    EXPECT_NEAR(statistic("shapiro_w", values), w, 1e-7);
    EXPECT_NEAR(statistic("shapiro_p", values), p, 1e-7);
  }
}

TEST(Outliers, LieStrictlyOutsideTheFences) {
  const Values values{-9, 2, 3, 4, 5, 6, 7, 13, 14};  // Quartiles 3, 5 and 7; mad 2.
  EXPECT_EQ(statistic("lower_fence", values), -3);
  EXPECT_EQ(statistic("upper_fence", values), 13);
  EXPECT_EQ(statistic("lower_whisker", values), 2);
  EXPECT_EQ(statistic("upper_whisker", values), 13);
  Sample sample(values);
  const OutlierScale scale(sample);
  EXPECT_FALSE(scale.is_outlier(13));
  EXPECT_TRUE(scale.is_outlier(14));
  EXPECT_NEAR(scale.score(-9), -7 * 0.67449, 1e-4);
}

TEST(Outliers, HaveAScoreAmongMostlyEqualValues) {
  Sample sample(Values{1, 1, 1, 1, 6});
  EXPECT_DOUBLE_EQ(OutlierScale(sample).score(6), 5 / std::sqrt(std::numbers::pi / 2));
  sample.assign(Values{1, 1, 1});
  EXPECT_THAT(OutlierScale(sample).score(1), IsNan());
}

TEST(Histogram, CoversTheFiniteValues) {
  Sample sample(Values{1, 2, 3, 3, 7, INFINITY});
  EXPECT_THAT(edges_by_count(sample, 3), ElementsAre(1, 3, 5, 7));
  EXPECT_THAT(bin_counts(sample, edges_by_count(sample, 3)), ElementsAre(2, 2, 1));
  EXPECT_THAT(edges_by_width(sample, 2.5), ElementsAre(0, 2.5, 5, 7.5));
  EXPECT_THAT(edges_by_rule(sample, BinRule::sqrt), ElementsAre(1, 3, 5, 7));
  sample.assign(Values{2, 2});
  EXPECT_THAT(edges_by_rule(sample, BinRule::automatic), ElementsAre(1.5, 2.5));
  EXPECT_THAT(edges_by_width(sample, 1), ElementsAre(2, 3));
  sample.assign(Values{});
  EXPECT_THAT(edges_by_rule(sample, BinRule::doane), IsEmpty());
}

TEST(Histogram, RulesGiveTheBinsOfNumPy) {
  Values squares;
  for (int root = 0; root < 200; ++root) {
    squares.push_back(root * root);
  }
  Sample sample(squares);
  std::vector<std::size_t> bins;
  for (std::size_t rule = 0; rule < kBinRuleNames.size(); ++rule) {
    bins.push_back(edges_by_rule(sample, static_cast<BinRule>(rule)).size() - 1);
  }
  EXPECT_THAT(bins, ElementsAre(9, 6, 6, 9, 11, 12, 15));
}

TEST(Histogram, BoundsItsBinsAndLosesNoValue) {
  Sample sample(Values{-1e308, 1, 2, 3, 4, 5, 1e12, 1e308});
  for (const Values& edges : {edges_by_count(sample, SIZE_MAX), edges_by_width(sample, 1e-9),
                              edges_by_rule(sample, BinRule::fd)}) {
    const auto counts = bin_counts(sample, edges);
    EXPECT_LE(counts.size(), kMaxBins);
    EXPECT_EQ(std::reduce(counts.begin(), counts.end()), 8);
  }
}

TEST(Correlation, AgreesWithSciPyOnTies) {
  const Values x{1, 2, 2, 3, 4, 4, 4, 5, 7, 9};
  const Values y{2, 1, 3, 3, 3, 6, 5, 9, 5, 8};
  EXPECT_NEAR(pearson(x, y).coefficient, 0.751248134733, 1e-11);
  EXPECT_NEAR(pearson(x, y).p, 0.012250703468, 1e-11);
  EXPECT_NEAR(spearman(ranked(x), ranked(y)).coefficient, 0.843750000000, 1e-11);
  EXPECT_NEAR(spearman(ranked(x), ranked(y)).p, 0.002149880629, 1e-11);
  EXPECT_NEAR(kendall(ranked(x), ranked(y)).coefficient, 0.707317073171, 1e-11);
  EXPECT_NEAR(kendall(ranked(x), ranked(y)).p, 0.007096957867, 1e-11);
}

TEST(Correlation, KendallCountsAllPairs) {
  Noise noise;
  for (std::size_t size = 10; size < 80; size += 3) {
    const Values x = noise.whole_numbers(size, 7);
    const Values y = noise.whole_numbers(size, size);
    Values x_signs;
    Values y_signs;
    for (std::size_t pair = 0; pair < size * size; ++pair) {
      x_signs.push_back(std::clamp(x[pair / size] - x[pair % size], -1.0, 1.0));
      y_signs.push_back(std::clamp(y[pair / size] - y[pair % size], -1.0, 1.0));
    }
    EXPECT_NEAR(kendall(ranked(x), ranked(y)).coefficient, pearson(x_signs, y_signs).coefficient,
                1e-12);
  }
}

TEST(Correlation, KendallIsExactWithoutTies) {
  // Of the 120 orders of five, 1 + 4 + 9 have at most two inversions.
  EXPECT_DOUBLE_EQ(kendall(ranked({1, 2, 3, 4, 5}), ranked({2, 1, 3, 5, 4})).p, 2 * 14.0 / 120);
  Values x(40);
  std::iota(x.begin(), x.end(), 0);
  EXPECT_NEAR(kendall(ranked(x), ranked(x)).p * std::tgamma(41), 2, 1e-12);
}

TEST(Correlation, IsNanWithoutEnoughValuesOrSpread) {
  for (const auto& [x, y] :
       {std::pair<Values, Values>{{1, 2}, {3, 4}}, {{1, 2, 3}, {0.1, 0.1, 0.1}}, {}}) {
    EXPECT_THAT(pearson(x, y).coefficient, IsNan());
    EXPECT_THAT(spearman(ranked(x), ranked(y)).coefficient, IsNan());
    EXPECT_THAT(kendall(ranked(x), ranked(y)).coefficient, IsNan());
  }
  const Values endless{1, 2, INFINITY};
  EXPECT_THAT(pearson(endless, endless).p, IsNan());
  EXPECT_EQ(spearman(ranked(endless), ranked(endless)).coefficient, 1);
}

TEST(TwoSamples, EachSideHasItsOwnCountAndWelchItsOwnDf) {
  const TTest student = of_both(student_test, skewed, higher);
  EXPECT_NEAR(student.t, -1.991403823391, 1e-11);
  EXPECT_NEAR(student.df, 17.000000000000, 1e-11);
  EXPECT_NEAR(student.p, 0.062755159561, 1e-11);
  const TTest welch = of_both(welch_test, skewed, higher);
  EXPECT_NEAR(welch.t, -2.239163128950, 1e-11);
  EXPECT_NEAR(welch.df, 16.753911322237, 1e-11);
  EXPECT_NEAR(welch.p, 0.039017548752, 1e-11);
  const RankTest ranks = of_both(mann_whitney_test, skewed, higher);
  EXPECT_EQ(ranks.u, 14.5);
  EXPECT_NEAR(ranks.p(), 0.022376185586, 1e-11);
}

TEST(TwoSamples, MannWhitneyIsExactOverAllInterleavings) {
  std::vector<RankTest> tests;
  for (unsigned chosen = 0; chosen < 1024; ++chosen) {
    if (std::popcount(chosen) == 4) {
      std::array<Values, 2> sides;
      for (unsigned value = 0; value < 10; ++value) {
        sides.at(chosen >> value & 1U).push_back(value);
      }
      tests.push_back(of_both(mann_whitney_test, sides[0], sides[1]));
    }
  }
  for (const RankTest& test : tests) {
    const auto as_far = std::count_if(tests.begin(), tests.end(), [&](const RankTest& other) {
      return std::abs(other.u - 12) >= std::abs(test.u - 12);
    });
    EXPECT_NEAR(test.p(), static_cast<double>(as_far) / 210, 1e-14);
  }
}

TEST(TwoSamples, TheIntervalOfARatioEndsWhereTheTestTips) {
  Sample base(skewed);
  EXPECT_NEAR(of_both(student_test, {prediction_interval(base, 0.9).high}, skewed).p, 0.1, 1e-12);
  const Ratio ratio =
      of_both(ratio_of_means, higher, skewed, 1 - of_both(welch_test, higher, skewed).p);
  EXPECT_NEAR(ratio.value, 5.6 / (46.3 / 12), 1e-12);
  EXPECT_NEAR(ratio.interval.low, 1, 1e-9);
  EXPECT_NEAR(
      of_both(ratio_of_means, {prediction_interval(base, 0.9).high}, skewed, 0.9).interval.low, 1,
      1e-9);
  EXPECT_THAT(of_both(ratio_of_means, higher, {-1, 0, 2}, 0.95).interval.high, IsNan());
}

TEST(TwoSamples, HellingerIsTheRootOfThicketsScore) {
  const Values first{1, 2, 3};  // Means 2 and 5, deviations 1 and 2.
  const Values second{3, 5, 7};
  const Scores found = of_both(scores, first, second);
  const double distance = std::log((0.25 + 4 + 2) / 4) / 4 + 9.0 / 20;
  EXPECT_DOUBLE_EQ(found.signed_bhattacharyya, -distance);
  EXPECT_DOUBLE_EQ(found.hellinger_squared, 1 - std::exp(-distance));
  EXPECT_DOUBLE_EQ(found.hellinger, std::sqrt(1 - std::exp(-distance)));
  EXPECT_DOUBLE_EQ(found.delta_stdnorm, -3 - 1.0 / 3);
  EXPECT_DOUBLE_EQ(found.delta_cv, -3 + 0.5 - 0.4);
  EXPECT_DOUBLE_EQ(of_both(effect_size, first, second), -3 / std::sqrt(2.5));
}

TEST(TwoSamples, AreNanWithoutEnoughValuesOrSpread) {
  for (const auto& [first, second] : {std::pair<Values, Values>{{}, {1, 2, 3, 4}},
                                      {{1}, {2}},
                                      {{1, 1}, {2, 2}},
                                      {{1, INFINITY}, {1, 2}}}) {
    EXPECT_THAT(of_both(welch_test, first, second).p, IsNan());
    EXPECT_THAT(of_both(student_test, first, second).p, IsNan());
    EXPECT_THAT(of_both(effect_size, first, second), IsNan());
    EXPECT_THAT(of_both(scores, first, second).hellinger, IsNan());
    EXPECT_THAT(of_both(ratio_of_means, first, second, 0.95).interval.low, IsNan());
  }
  EXPECT_THAT(of_both(mann_whitney_test, {1, 1}, {1}).p(), IsNan());
  EXPECT_THAT(of_both(mann_whitney_test, {}, {1}).u, IsNan());
}

TEST(FalseDiscovery, SkipsNanAndKeepsTheOrderOfP) {
  EXPECT_THAT(
      benjamini_hochberg(Values{0.04, NAN, 0.001, 0.9, 0.03}),
      ElementsAre(DoubleEq(0.16 / 3), IsNan(), DoubleEq(0.004), DoubleEq(0.9), DoubleEq(0.16 / 3)));
}

TEST(Explain, FollowsItsDefinition) {
  Sample sample(Values{1, 7, 3, 9});
  const Explanation found = explain(sample, std::vector<std::uint32_t>{kNone, 500, kNone, 500});
  EXPECT_EQ(found.levels, 2);
  EXPECT_DOUBLE_EQ(found.eta_squared, 36.0 / 40);
  EXPECT_DOUBLE_EQ(found.share, 1 - 16 / (40 * 16.0 / 9));
  EXPECT_DOUBLE_EQ(found.f, 18);
  EXPECT_NEAR(found.p, 1 - std::sqrt(0.9), 1e-14);
  EXPECT_THAT(explain(sample, std::vector<std::uint32_t>{0, 1, 2, 3}).share, IsNan());
  EXPECT_THAT(explain(sample, std::vector<std::uint32_t>{1, 1, 1, 1}).share, IsNan());
}

TEST(Explain, TheCauseBeatsKeysWithManyLevelsInsideIt) {
  Noise noise;
  for (int trial = 0; trial < 50; ++trial) {
    Values times;
    std::vector<std::uint32_t> compiler;
    std::vector<std::uint32_t> day;
    std::vector<std::uint32_t> second;
    for (std::uint32_t run = 0; run < 100; ++run) {
      times.push_back(noise.around(run < 50 ? 1 : 1.1));
      compiler.push_back(run / 50);
      day.push_back(run / 2);
      second.push_back(std::max(run, 1U));
    }
    Sample sample(times);
    EXPECT_GT(explain(sample, compiler).share, explain(sample, day).share);
    EXPECT_LT(explain(sample, second).share, 0.1);
  }
}

}  // namespace
}  // namespace coppice::test
