#include <algorithm>
#include <cmath>

#include "coppice/model/lineage.hpp"
#include "coppice/steps/common_options.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/samples.hpp"

namespace coppice {
namespace {

/// The values in rows [first, last) of `values`, each in the row of its profile.
Column by_profile(const Column& values, const PerProfile& keys, Row first, Row last,
                  std::size_t profiles) {
  const std::span<const Cell> cells = values.cells_in(first, last);
  Column column(values.type(), cells.size() == profiles ? 0 : profiles);
  if (cells.size() == profiles) {
    column.push(cells);
    return column;
  }
  column.reserve(cells.size());
  std::size_t index = values.count_before(first);
  for (const Cell cell : cells) {
    column.put(keys.profile()[values.row_of(index++)], cell);
  }
  return column;
}

Column filled(const Column& column, double fill) {
  Buffer<double> values = column.reals();
  std::replace_if(
      values.begin(), values.end(), [](double value) { return std::isnan(value); }, fill);
  return Column::of_reals(values);
}

Table pivot(const Options& options, const Workspace& workspace, Combine over_ranks) {
  const Ensemble& ensemble = workspace.ensemble;
  const CallTree& tree = ensemble.perf().tree;
  const std::vector<const MetricColumn*> metrics = metrics_of(options, workspace);
  const std::vector<double> fill = options.numbers("fill");

  Table table;
  table.add({.name = "profile"}, Column::of_ids(Type::profile, identity_order(ensemble.profiles()),
                                                ensemble.first_profile));
  for (const std::string& key :
       options.has("metadata") ? options.texts("metadata") : ensemble.metadata.names()) {
    table.add(key_field(key),
              options.blaming("metadata", [&] { return metadata_named(ensemble, key); }));
  }

  const PerProfile keys(workspace.ranks(), ensemble.perf(), over_ranks);
  const Runs offsets = node_offsets(keys.node(), tree.size());
  std::vector<ColumnView> values;
  Mask exists(tree.size() * metrics.size());
  for (std::size_t metric = 0; metric < metrics.size(); ++metric) {
    values.push_back(keys.values(*metrics[metric]));
    for (NodeId node = 0; node < tree.size(); ++node) {
      exists[node * metrics.size() + metric] =
          values.back()->cells_in(offsets[node], offsets[node + 1]).empty() ? 0 : 1;
    }
  }
  workspace.ranks().bitwise_or(exists);
  const std::size_t width = std::count(exists.begin(), exists.end(), 1);
  check_width(width);

  const Column paths = paths_of(tree, Mask(tree.size(), 1));
  table.columns.reserve(table.columns.size() + width);
  for (NodeId node = 0; node < tree.size(); ++node) {
    const std::string path = paths.text_of(paths.cells()[node]) + "|";
    for (std::size_t metric = 0; metric < metrics.size(); ++metric) {
      if (exists[node * metrics.size() + metric] != 0) {
        Column column =
            by_profile(*values[metric], keys, offsets[node], offsets[node + 1], table.rows);
        table.add({.name = path + metrics[metric]->label, .unit = metrics[metric]->metric.unit},
                  fill.empty() ? std::move(column) : filled(column, fill[0]));
      }
    }
  }
  return table;
}

Work prepare(const Options& options) {
  return [options, over_ranks = over_ranks_of(options)](Workspace& workspace) {
    workspace.set_table(options.text("name"), pivot(options, workspace, over_ranks));
  };
}

}  // namespace

Op pivot_op() {
  return {
      .name = "pivot",
      .summary = "a matrix with a row for each profile and columns <path>|<metric>",
      .effect = Op::Effect::table,
      .options = {kMetricsOption,
                  {"metadata", Option::Form::texts, "",
                   "the keys to put first; all unless this is given"},
                  {"fill", Option::Form::number, "", "the value where a profile has none"},
                  kOverRanksOption},
      .details =
          "The shape that clustering and classifiers want. A column exists if any profile has "
          "the metric at the node.",
      .example = R"(metrics = ["Avg time/rank"]
metadata = ["application", "jobsize"])",
      .prepare = prepare,
  };
}

}  // namespace coppice
