#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <random>

#include "coppice/core/error.hpp"
#include "coppice/model/assemble.hpp"
#include "coppice/model/builder.hpp"
#include "coppice/model/units.hpp"
#include "fixtures.hpp"

namespace coppice {
namespace {

using testing::ElementsAre;

TEST(Measurements, LanesAndOrderFollowTheKeys) {
  std::mt19937 dice(7);
  for (const std::uint32_t range : {1U, 3U, 40U, 100'000U}) {
    Measurements rows;
    std::vector<std::array<std::int64_t, 4>> keys;
    std::map<std::array<std::int64_t, 3>, std::uint32_t> lanes;
    for (Row row = 0; row < 200; ++row) {
      rows.node.push_back(dice() % 3);
      rows.profile.push_back(dice() % 50);
      auto& key = keys.emplace_back(
          std::array<std::int64_t, 4>{rows.node.back(), rows.profile.back(), -1, -1});
      for (const Axis axis : {kRank, kThread}) {
        if (dice() % 8 != 0) {
          key[2 + axis] = static_cast<std::int64_t>(dice() % range);
          rows.axes[axis].put(row, Cell::of_integer(key[2 + axis]));
        }
      }
      lanes[{key[1], key[2], key[3]}];
    }
    for (std::uint32_t next = 0; auto& [key, lane] : lanes) {
      lane = next++;
    }
    const Buffer<std::uint32_t> found = lanes_of(rows);
    for (Row row = 0; row < keys.size(); ++row) {
      ASSERT_EQ(found[row], (lanes[{keys[row][1], keys[row][2], keys[row][3]}])) << range;
    }
    Buffer<Row> order = identity_order(keys.size());
    std::stable_sort(order.begin(), order.end(),
                     [&](Row left, Row right) { return keys[left] < keys[right]; });
    EXPECT_EQ(key_order(rows), order) << range;
  }
}

TEST(CallTree, IsCanonicalInPreorderWithSiblingsByName) {
  CallTree tree;
  const NodeId zeta = tree.add(kNone, {.name = "zeta"});
  const NodeId accented = tree.add(zeta, {.name = "é"});
  const NodeId plain = tree.add(zeta, {.name = "z"});
  const NodeId unused = tree.add(plain, {.name = "unused"});
  const NodeId alpha = tree.add(kNone, {.name = "alpha"});
  EXPECT_EQ(tree.add(zeta, {.name = "z"}), plain);

  Mask keep(tree.size());
  keep[accented] = keep[plain] = keep[alpha] = 1;
  const Reshaped sorted = canonical(tree, keep);
  EXPECT_THAT(sorted.new_id, ElementsAre(1, 3, 2, kNone, 0));
  EXPECT_EQ(sorted.tree.path(3), "zeta > é");
  EXPECT_NE(tree.add(plain, {.name = "unused", .type = "kernel"}), unused);
}

TEST(Combine, FollowsEachRuleAndSkipsMissingValues) {
  const Column values = Column::of_reals(std::vector<double>{4, NAN, 2, NAN, 7});
  const Runs runs{0, 3, 4, 5};
  for (const auto& [rule, first] : std::map<Combine, std::string>{{Combine::sum, "6"},
                                                                  {Combine::min, "2"},
                                                                  {Combine::max, "4"},
                                                                  {Combine::mean, "3"},
                                                                  {Combine::first, "4"},
                                                                  {Combine::none, "-"}}) {
    EXPECT_THAT(texts_of(combine_runs(values, runs, rule)), ElementsAre(first, "-", "7"));
  }
  const Column weights(Type::natural, Buffer<Cell>{{3}, {9}, {1}, {9}, {9}});
  EXPECT_THAT(texts_of(combine_runs(values, runs, Combine::mean, &weights)),
              ElementsAre("3.5", "-", "7"));
}

TEST(Combine, AddsMeansOverRanks) {
  const Column means = Column::of_reals(std::vector<double>{1, 6, 0.1});
  const Column ranks(Type::natural, Buffer<Cell>{{4}, {2}, {3}});
  EXPECT_THAT(texts_of(add_means(means, Runs{0, 2, 3}, &ranks)), ElementsAre("4", "0.1"));
  EXPECT_THAT(texts_of(add_means(means, Runs{0, 2, 3}, nullptr)), ElementsAre("7", "0.1"));
}

TEST(Combine, KeepsIntegersExactUntilTheyOverflow) {
  const Column values(Type::natural, Buffer<Cell>{{1ULL << 63U}, {1}, {1ULL << 63U}});
  EXPECT_THAT(texts_of(combine_runs(values, Runs{0, 2, 3}, Combine::sum)),
              ElementsAre("9223372036854775809", "9223372036854775808"));
  EXPECT_THAT(combine_runs(values, Runs{0, 3}, Combine::sum).reals(), ElementsAre(0x1p64));
}

TEST(Units, ReduceToABase) {
  EXPECT_EQ(parse_unit("msec").to_base(3), 0.003);
  EXPECT_EQ(parse_unit("Seconds"), parse_unit("s"));
  EXPECT_EQ(parse_unit("KiB/ms").base, "byte/sec");
  EXPECT_EQ(parse_unit("KiB/ms").to_base(1), 1024000);
  EXPECT_EQ(parse_unit("Mb").base, "Mb");
  EXPECT_EQ(parse_unit("count"), parse_unit(""));
}

TEST(Reconcile, ChoosesATypeThatHoldsEveryValue) {
  const auto type_of = [](bool has_negative, bool has_huge) {
    const Metric metric{.name = "n"};
    const Variants variants{{{metric, Type::integer}, {.needs_own_sign = has_negative}},
                            {{metric, Type::natural}, {.needs_own_sign = has_huge}}};
    return reconcile(variants).columns.at(0).values.type();
  };
  EXPECT_EQ(type_of(true, false), Type::integer);
  EXPECT_EQ(type_of(false, true), Type::natural);
  EXPECT_EQ(type_of(true, true), Type::real);
}

TEST(Reconcile, KeepsSynonymsApartThatShareARow) {
  const auto columns = [](std::size_t other_row) {
    std::vector<MetricColumn> metrics{{.metric = {.name = "sum#time.duration", .unit = "sec"}},
                                      {.metric = {.name = "sum#time.duration.ns", .unit = "ns"}}};
    metrics[0].values.put_real(0, 1);
    metrics[1].values.put_real(other_row, 1);
    Variants variants;
    add_variants(variants, metrics);
    return labels_of(reconcile(variants).columns);
  };
  EXPECT_THAT(columns(1), ElementsAre("sum#time.duration"));
  EXPECT_THAT(columns(0), ElementsAre("sum#time.duration", "sum#time.duration.ns"));
}

TEST(Metrics, AreFoundByEitherNameUnlessThatIsAmbiguous) {
  const std::vector<MetricColumn> metrics{
      {.metric = {.name = "cpu", .alias = "Time"}, .label = "cpu"},
      {.metric = {.name = "gpu", .alias = "Time"}, .label = "gpu"},
      {.metric = {.name = "sum#calls", .alias = "Calls"}, .label = "Calls"}};
  EXPECT_EQ(find_metric(metrics, "Calls"), &metrics[2]);
  EXPECT_EQ(find_metric(metrics, "sum#calls"), &metrics[2]);
  EXPECT_EQ(find_metric(metrics, "other"), nullptr);
  EXPECT_THROW(find_metric(metrics, "Time"), UsageError);
}

/// Random profiles, some of them abandoned half way, dealt to several builders.
TEST(Assemble, GivesTheSumsOfTheFinishedProfilesInOrder) {
  using Key = std::tuple<std::string, ProfileId, std::int64_t>;
  std::mt19937 dice(1);
  std::vector<EnsembleBuilder> builders(3);
  std::vector<std::vector<ProfileId>> held(builders.size());
  std::map<Key, double> expected;
  ProfileId profiles = 0;
  for (int attempt = 0; attempt < 200; ++attempt) {
    const std::size_t which = dice() % builders.size();
    EnsembleBuilder& builder = builders[which];
    const bool is_abandoned = dice() % 4 == 0;
    const bool in_minutes = dice() % 2 == 0;
    const MetricId time = builder.metric(
        {.name = is_abandoned ? "lost" : "time", .unit = in_minutes ? "min" : "sec"}, Type::real);
    for (auto records = dice() % 12; records > 0; --records) {
      NodeId node = builder.tree(kPerf).add(kNone, {.name = is_abandoned ? "lost" : "app"});
      for (auto depth = dice() % 3; depth > 0; --depth) {
        node = builder.tree(kPerf).add(node, {.name = std::to_string(dice() % 3)});
      }
      Position position;
      position.on[kRank] = static_cast<std::int64_t>(dice() % 3) * 1000;
      const auto value = static_cast<double>(dice() % 100);
      const Row row = builder.add_row(kPerf, node, position);
      builder.columns(kPerf)[time].values.put_real(row, value);
      if (!is_abandoned) {
        expected[{builder.tree(kPerf).path(node), profiles, position.on[kRank]}] +=
            value * (in_minutes ? 60 : 1);
      }
    }
    const KeyId key = builder.key(is_abandoned ? "lost" : "number");
    builder.set_metadata(key, builder.value(key, std::to_string(profiles), Kind::integer));
    if (is_abandoned) {
      builder.roll_back(builder.profiles());
    } else {
      builder.finish_profile({.path = "file", .index = profiles});
      held[which].push_back(profiles++);
    }
  }

  std::vector<Ensemble> parts;
  Outline outline;
  Buffer<Row> order(profiles);
  Row next = 0;
  for (std::size_t which = 0; which < builders.size(); ++which) {
    outline.add(parts.emplace_back(std::move(builders[which]).take()));
    for (const ProfileId profile : held[which]) {
      order[profile] = next++;
    }
  }
  const Ensemble ensemble = assemble(std::move(parts), order, outline);

  const Measurements& perf = ensemble.perf();
  ASSERT_THAT(labels_of(perf.metrics), ElementsAre("time"));
  std::vector<std::pair<Key, double>> found;
  for (std::size_t row = 0; row < perf.rows(); ++row) {
    found.emplace_back(
        Key{perf.tree.path(perf.node[row]), perf.profile[row], perf.axes[kRank].at(row)->integer()},
        perf.metrics[0].values.at(row)->real());
  }
  EXPECT_EQ(found, decltype(found)(expected.begin(), expected.end()));
  EXPECT_EQ(perf.tree.size(), 1 + 3 + 9);
  ASSERT_THAT(ensemble.metadata.names(), ElementsAre("number"));
  EXPECT_EQ(texts_of(ensemble.metadata.at("number")), texts_of(ensemble.origins.at("index")));
}

}  // namespace
}  // namespace coppice
