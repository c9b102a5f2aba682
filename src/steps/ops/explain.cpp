#include "coppice/stats/explain.hpp"

#include <algorithm>
#include <tuple>

#include "coppice/steps/analysis.hpp"
#include "coppice/steps/op.hpp"

namespace coppice {
namespace {

struct Key {
  std::string name;
  Buffer<std::uint32_t> level_of;  ///< For each of all ranks' profiles.
};

/// Those named or, if none is, all that vary and do not make the groups.
std::vector<Key> keys_of(const Options& options, const Workspace& workspace,
                         const Grouping& groups) {
  const bool are_named = !options.texts("keys").empty();
  std::vector<Key> keys;
  for (const std::string& name :
       are_named ? options.texts("keys") : workspace.ensemble.metadata.names()) {
    const Grouping levels = options.blaming("keys", [&] {
      return group_profiles(workspace, {&name, 1});
    });
    if (are_named || (levels.size() > 1 && groups.keys.find(name) == nullptr)) {
      keys.push_back({name, for_all_profiles(workspace.ranks(), levels.group_of)});
    }
  }
  return keys;
}

void add_ranking(Rows& rows, Observed& observed, std::span<const Key> keys, std::size_t top) {
  std::vector<std::pair<const Key*, Explanation>> ranking;
  Buffer<std::uint32_t> levels(observed.profiles.size());
  for (const Key& key : keys) {
    std::transform(observed.profiles.begin(), observed.profiles.end(), levels.begin(),
                   [&](ProfileId profile) { return key.level_of[profile]; });
    ranking.emplace_back(&key, explain(observed.sample, levels));
  }
  const auto place = [](const Explanation& found) {
    return std::tuple(std::isnan(found.share) ? 1 : -found.share, found.levels);
  };
  std::stable_sort(ranking.begin(), ranking.end(), [&](const auto& left, const auto& right) {
    return place(left.second) < place(right.second);
  });
  for (std::size_t rank = 0; rank < std::min(top, ranking.size()); ++rank) {
    const auto& [key, found] = ranking[rank];
    rows.add({key->name, only_if(!std::isnan(found.share), rank + 1), found.share,
              observed.sample.size(), found.levels, found.eta_squared, found.f, found.p});
  }
}

Work prepare(const Options& options) {
  over_ranks_of(options);
  const std::size_t top = options.has("top") ? options.integer("top", 1, kNone) : kNone;
  return [options, top](Workspace& workspace) {
    const Analysis analysis(options, workspace, metrics_of(options, workspace));
    const std::vector<Key> keys = keys_of(options, workspace, analysis.grouping());
    const std::vector<Heading> headings{{"key", Type::text}, whole("rank"),   {"share"}, whole("n"),
                                        whole("levels"),     {"eta_squared"}, {"f"},     {"p"}};
    std::vector<Findings> found =
        analysis.run({headings}, [&](Observed& observed, std::span<Rows> tables) {
          add_ranking(tables[0], observed, keys, top);
        });
    workspace.set_table(options.text("name"), std::move(found[0].table));
  };
}

}  // namespace

Op explain_op() {
  return {
      .name = "explain",
      .summary = "which metadata keys account for the variation at each node",
      .effect = Op::Effect::table,
      .options = {kMetricsOption,
                  {"keys", Option::Form::texts, "",
                   "the keys to try; all that vary if none is named"},
                  {"top", Option::Form::integer, "", "keep only this many keys for each node"},
                  kByOption,
                  kOverRanksOption},
      .details =
          "Writes a row for each node and key, best first: node, the group's keys, metric, key, "
          "rank, share, n, levels, eta_squared, f and p. The share is corrected for the number of "
          "levels, so a launch date does not win. Each key is tried alone: to see what matters "
          "besides the winner, group by it.",
      .example = R"(metrics = ["Total time"]
top = 3)",
      .prepare = prepare,
  };
}

}  // namespace coppice
