#include <fmt/core.h>

#include <cmath>

#include "coppice/core/text.hpp"
#include "coppice/model/lineage.hpp"
#include "coppice/steps/common_options.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/samples.hpp"
#include "model/metric_ranking.hpp"

namespace coppice {
namespace {

Table hot_paths(const Workspace& workspace, const MetricColumn& metric, Combine over_ranks,
                double threshold) {
  const Ensemble& ensemble = workspace.ensemble;
  const PerProfile keys(workspace.ranks(), ensemble.perf(), over_ranks);
  const ColumnView column = keys.values(metric);
  const auto value = [&](Row index) { return column->cells()[index].as_real(column->type()); };

  // For each row and each profile, the index of the greatest value directly below it.
  const Buffer<Row> ancestors =
      ancestor_rows({ensemble.perf().tree, keys.node(), keys.profile()}, *column);
  Buffer<Row> hottest_child(column->size(), kNone);
  Buffer<Row> hottest_root(ensemble.profiles(), kNone);
  for (Row index = 0; index < column->count(); ++index) {
    const Row row = column->row_of(index);
    Row& hottest =
        ancestors[row] == kNone ? hottest_root[keys.profile()[row]] : hottest_child[ancestors[row]];
    hottest = hottest == kNone || value(index) > value(hottest) ? index : hottest;
  }

  Column profiles(Type::profile);
  Column nodes(Type::node);
  Column values(column->type());
  Column shares(Type::real);
  Column verdicts(Type::boolean);
  for (ProfileId profile = 0; profile < ensemble.profiles(); ++profile) {
    double above = NAN;
    for (Row index = hottest_root[profile]; index != kNone;) {
      const bool is_hot = std::isnan(above) || value(index) >= threshold * above;
      profiles.push({std::uint64_t{ensemble.first_profile} + profile});
      nodes.push({keys.node()[column->row_of(index)]});
      values.push(column->cells()[index]);
      shares.push_real(above == 0 ? NAN : value(index) / above);
      verdicts.push({is_hot ? 1U : 0U});
      above = value(index);
      index = is_hot ? hottest_child[column->row_of(index)] : kNone;
    }
  }
  Table table;
  table.add({.name = "profile"}, std::move(profiles));
  table.add({.name = "node"}, std::move(nodes));
  table.add(field_of(metric), std::move(values));
  table.add({.name = "share_of_parent"}, std::move(shares));
  table.add({.name = "above_threshold"}, std::move(verdicts));
  return table;
}

/// The default must be inclusive, even if most profiles have no such metric.
const MetricColumn& followed_metric(const Options& options, const Workspace& workspace) {
  const MetricColumn& usual = metric_of(options, workspace);
  if (!options.has("metric") && usual.metric.scope != Scope::inclusive) {
    for (const MetricColumn* other : ranked_metrics(workspace.ensemble.perf().metrics)) {
      if (other->metric.scope == Scope::inclusive && is_additive_time(other->metric)) {
        return *other;
      }
    }
  }
  return usual;
}

Work prepare(const Options& options) {
  return [options, over_ranks = over_ranks_of(options),
          threshold = options.number("threshold", 0, 1)](Workspace& workspace) {
    const MetricColumn& metric = followed_metric(options, workspace);
    if (metric.metric.scope != Scope::inclusive) {
      options.fail("metric", fmt::format("a hot path follows an inclusive metric, which {} is not; "
                                         "name one, or make one with an inclusive step",
                                         in_quotes(metric.label)));
    }
    workspace.set_table(options.text("name"), hot_paths(workspace, metric, over_ranks, threshold));
  };
}

}  // namespace

Op hot_path_op() {
  return {
      .name = "hot_path",
      .summary = "each profile's chain of most costly calls",
      .effect = Op::Effect::table,
      .options = {kMetricOption,
                  {"threshold", Option::Form::number, "0.5",
                   "the path ends at the first node below this share of its parent"},
                  kOverRanksOption},
      .details =
          "Starts at the greatest root and steps to the greatest child. Writes a row for each "
          "step: profile, node, the value, share_of_parent and above_threshold. To keep only "
          "these nodes, follow it with filter_nodes and table = \"hot_path\".",
      .example = R"(metric = "Avg time/rank")",
      .prepare = prepare,
  };
}

}  // namespace coppice
