#include "coppice/stats/outliers.hpp"

#include <algorithm>

#include "coppice/steps/analysis.hpp"
#include "coppice/steps/op.hpp"

namespace coppice {
namespace {

/// On rank 0, the profiles that stand out anywhere; in each group, most often first.
Table rank_profiles(const Workspace& workspace, const Analysis& analysis, const Table& outliers) {
  const Communicator& ranks = workspace.ranks();
  std::vector<std::uint64_t> often(workspace.ensemble.all_profiles);
  for (const Cell profile : outliers.at("profile").cells()) {
    ++often[profile.id()];
  }
  std::vector<std::uint64_t> values(often.size());
  const ColumnView profiles = analysis.samples().profiles();
  for (const MetricColumn* metric : analysis.metrics()) {
    const ColumnView column = analysis.samples().values(*metric);
    for (std::size_t index = 0; index < column->count(); ++index) {
      ++values[profiles->cells()[column->row_of(index)].id()];
    }
  }
  ranks.sum(often);
  ranks.sum(values);
  const Buffer<std::uint32_t> group_of = for_all_profiles(ranks, analysis.grouping().group_of);

  Buffer<ProfileId> order = identity_order(ranks.is_root() ? often.size() : 0);
  std::erase_if(order, [&](ProfileId profile) { return often[profile] == 0; });
  std::stable_sort(order.begin(), order.end(),
                   [&](ProfileId left, ProfileId right) { return often[left] > often[right]; });
  sort_rows(order, group_of);
  Rows rows({whole("rank"), whole("outliers"), whole("values"), {"share"}});
  Buffer<std::uint32_t> groups;
  std::size_t rank = 0;
  for (const ProfileId profile : order) {
    rank = !groups.empty() && groups.back() == group_of[profile] ? rank + 1 : 1;
    groups.push_back(group_of[profile]);
    rows.add({rank, often[profile], values[profile],
              static_cast<double>(often[profile]) / static_cast<double>(values[profile])});
  }
  Table keys = analysis.keys_of(groups);
  keys.columns.insert(keys.columns.begin(),
                      {{.name = "profile"}, Column::of_ids(Type::profile, order)});
  return side_by_side(std::move(keys), rows.take());
}

void add_outliers(Rows& rows, Observed& observed, double reach) {
  Sample& sample = observed.sample;
  const OutlierScale scale(sample, reach);
  const Interval limits = fences(sample, reach);
  for (std::size_t index = 0; index < sample.size(); ++index) {
    if (const double value = sample.values()[index]; scale.is_outlier(value)) {
      rows.add({observed.profiles[index], value, scale.score(value), sample.size(),
                sample.quantile(0.5), limits.low, limits.high});
    }
  }
}

Work prepare(const Options& options) {
  over_ranks_of(options);
  return [options, reach = options.number("reach", 0, 1000)](Workspace& workspace) {
    const Analysis analysis(options, workspace, metrics_of(options, workspace));
    const std::vector<Heading> headings{{"profile", Type::profile},
                                        measured("value"),
                                        {"score"},
                                        whole("n"),
                                        measured("median"),
                                        measured("lower_fence"),
                                        measured("upper_fence")};
    std::vector<Findings> found =
        analysis.run({headings}, [&](Observed& observed, std::span<Rows> tables) {
          add_outliers(tables[0], observed, reach);
        });
    Table profiles = rank_profiles(workspace, analysis, found[0].table);
    workspace.set_table(options.text("name"), std::move(found[0].table));
    workspace.set_table(options.text("name") + "_profiles", std::move(profiles));
  };
}

}  // namespace

Op outliers_op() {
  return {
      .name = "outliers",
      .summary = "which profile stands out at which node, and by how much",
      .effect = Op::Effect::table,
      .options = {kMetricsOption,
                  {"reach", Option::Form::number, "1.5",
                   "how many interquartile ranges beyond the quartiles the fences lie"},
                  kByOption,
                  kOverRanksOption},
      .details =
          "Writes a row for each value outside the fences of a box plot: node, the group's keys, "
          "metric, profile, value, score (robust standard deviations from the median), n, median, "
          "lower_fence and upper_fence. The table <name>_profiles ranks the profiles that have "
          "any: profile, the group's keys, rank, outliers, values and share.",
      .example = R"(metrics = ["Total time"]
by = ["jobsize"])",
      .prepare = prepare,
      .more_tables = {"_profiles"},
  };
}

}  // namespace coppice
