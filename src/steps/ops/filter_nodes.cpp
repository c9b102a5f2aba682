#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "coppice/core/text.hpp"
#include "coppice/steps/names.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/prune.hpp"
#include "coppice/steps/statistics.hpp"

namespace coppice {
namespace {

struct Criteria {
  std::optional<Expression> where;
  std::optional<Expression> order;
  std::size_t top = 0;
  bool needs_all_rows = false;
};

/// The metric and the statistic in a name such as `Total time_mean`.
std::optional<std::pair<const MetricColumn*, Statistic>> split_name(
    std::span<const MetricColumn> metrics, std::string_view name) {
  for (std::size_t cut = name.rfind('_'); cut != std::string_view::npos && cut > 0;
       cut = name.rfind('_', cut - 1)) {
    if (const MetricColumn* metric = find_metric(metrics, name.substr(0, cut))) {
      return std::pair(metric, find_statistic(name.substr(cut + 1)));
    }
  }
  return std::nullopt;
}

/// The statistics that the expressions name, for a job that has made none so far.
Table statistics_on_demand(const Workspace& workspace, const Criteria& criteria) {
  const std::span<const MetricColumn> metrics = workspace.ensemble.perf().metrics;
  const Grouping all = group_profiles(workspace, {});
  const Samples samples(workspace, all, Combine::mean);
  Table table = samples.keys();
  for (const std::optional<Expression>& expression : {criteria.where, criteria.order}) {
    for (const Reference& reference :
         expression ? expression->references() : std::span<const Reference>()) {
      if (const auto split = split_name(metrics, reference.name)) {
        table.add(
            {.name = reference.name},
            compute_statistics(workspace, samples, *split->first, {&split->second, 1})[0].values);
      }
    }
  }
  // Never read: they are what a misspelt name is compared with.
  for (const MetricColumn& metric : metrics) {
    table.add({.name = metric.label + "_mean"}, Column());
  }
  return table;
}

/// Every rank gets the same answer. A node without rows is judged by its own facts alone.
Mask chosen_nodes(const Workspace& workspace, Table table, const Criteria& criteria,
                  bool adds_missing_nodes) {
  const std::size_t nodes = workspace.ensemble.perf().tree.size();
  Mask is_listed(nodes);
  for (const Cell node : table.at("node").cells()) {
    is_listed[node.id()] = 1;
  }
  workspace.ranks().bitwise_or(is_listed);
  for (TableColumn& column : table.columns) {
    for (NodeId node = 0; node < nodes && column.field.name == "node"; ++node) {
      if (is_listed[node] == 0 && adds_missing_nodes && workspace.ranks().is_root()) {
        column.values.put(table.rows++, {node});
      }
    }
    column.values.resize(table.rows);
  }

  TableNames names(workspace, table);
  const std::span<const NodeId> node = names.node();
  const Mask passes = criteria.where ? names.select(*criteria.where) : Mask(node.size(), 1);
  Mask keep(nodes);
  for (std::size_t row = 0; row < node.size(); ++row) {
    const bool is_first = row == 0 || node[row] != node[row - 1];
    std::uint8_t& kept = keep[node[row]];
    kept = is_first                  ? passes[row]
           : criteria.needs_all_rows ? kept & passes[row]
                                     : kept | passes[row];
  }
  if (!criteria.order) {
    return keep;
  }

  const Buffer<double> values = names.evaluate_numbers(*criteria.order).reals();
  Buffer<Row> ranked;
  for (Row row = 0; row < node.size(); ++row) {
    if (keep[node[row]] != 0 && passes[row] != 0 && !std::isnan(values[row])) {
      ranked.push_back(row);
    }
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [&](Row left, Row right) { return values[left] > values[right]; });
  keep.assign(nodes, 0);
  for (std::size_t index = 0, taken = 0; index < ranked.size() && taken < criteria.top; ++index) {
    taken += std::exchange(keep[node[ranked[index]]], 1) == 0 ? 1 : 0;
  }
  return keep;
}

/// The columns of a table that the choice can need.
Table needed_of(const Table& table, const Criteria& criteria) {
  Table needed{.rows = table.rows};
  for (const TableColumn& column : table.columns) {
    bool is_needed = column.values.type() >= Type::text;
    for (const std::optional<Expression>& expression : {criteria.where, criteria.order}) {
      for (const Reference& reference :
           expression ? expression->references() : std::span<const Reference>()) {
        is_needed |= reference.name == column.field.name;
      }
    }
    needed.add(column.field, is_needed ? column.values : Column(column.values.type()));
  }
  return needed;
}

Table table_for(const Options& options, Workspace& workspace, const Criteria& criteria) {
  const std::string name = options.text("table");
  if (name == "stats") {
    workspace.refresh_statistics();
  }
  const NamedTable* named = workspace.find_table(name);
  if (name == "stats" && (named == nullptr || named->former_tree)) {
    return statistics_on_demand(workspace, criteria);
  }
  if (named == nullptr) {
    std::vector<std::string> names;
    names.reserve(workspace.tables.size());
    for (const NamedTable& other : workspace.tables) {
      names.push_back(other.name);
    }
    options.fail("table", unknown_name("table", name, names));
  }
  const Column* nodes = named->table.find("node");
  if (nodes == nullptr || nodes->type() != Type::node || named->former_tree) {
    options.fail("table",
                 fmt::format("the table {} has no nodes of the present tree; make it after the "
                             "last step that changes the tree",
                             in_quotes(name)));
  }
  return needed_of(named->table, criteria);
}

Work prepare(const Options& options) {
  Criteria criteria{.needs_all_rows = options.choice("mode", {"any", "all"}) == 1};
  if (options.has("top") != options.has("order")) {
    options.fail("",
                 "'top' and 'order' go together, as in top = 10, order = \"`Total time_mean`\"");
  }
  if (!options.has("where") && !options.has("top") && !options.has("table")) {
    options.fail("", "give 'where', or 'top' and 'order', or a 'table' whose nodes to keep");
  }
  if (options.has("where")) {
    criteria.where = expression_of(options, "where");
  }
  if (options.has("top")) {
    criteria.top = options.integer("top", 1, kNone);
    criteria.order = expression_of(options, "order");
  }
  return [options, criteria](Workspace& workspace) {
    const Mask keep = chosen_nodes(workspace, table_for(options, workspace, criteria), criteria,
                                   criteria.where && options.text("table") == "stats");
    keep_nodes(workspace, keep, {options.flag("squash"), options.flag("recompute")});
  };
}

}  // namespace

Op filter_nodes_op() {
  return {
      .name = "filter_nodes",
      .summary = "keep nodes by a condition on their statistics, or the top N",
      .effect = Op::Effect::ensemble,
      .options = {{"where", Option::Form::text, "",
                   "a condition on the table's columns and on name, path, type, depth and is_leaf"},
                  {"top", Option::Form::integer, "", "keep this many of the nodes that meet it"},
                  {"order", Option::Form::text, "",
                   "an expression; 'top' keeps its greatest values"},
                  {"table", Option::Form::text, "stats",
                   "an earlier step's table with a column node"},
                  {"mode", Option::Form::text, "any",
                   "whether any of a node's rows must meet the condition, or all"},
                  kSquashOption,
                  kRecomputeOption},
      .details =
          "Without an earlier stats step, any <metric>_<function> is worked out as needed, over "
          "all profiles. Ties for 'top' go to the node that comes first in the tree.",
      .example = R"(where = "is_leaf"
top = 5
order = "`Total time_median`")",
      .prepare = prepare,
  };
}

}  // namespace coppice
