#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "coppice/steps/common_options.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/statistics.hpp"
#include "steps/run_size.hpp"

namespace coppice {
namespace {

/// Brings rows to the rank that will hold their group's profile, sorted by group.
class ToGroups {
 public:
  ToGroups(const Communicator& ranks, std::span<const std::uint32_t> group_of,
           const std::vector<std::uint32_t>& starts)
      : sorted_(by_group(group_of)),
        exchange_(ranks, starts.back(), place(group_of, sorted_), starts),
        groups_(exchange_.nodes()) {
    for (std::uint32_t& group : groups_) {
      group -= starts[ranks.rank()];
    }
  }

  /// Of each row that arrives, counted from this rank's first.
  const Buffer<std::uint32_t>& groups() const { return groups_; }
  ColumnView move(const Column& column) const {
    return exchange_.move(own(place(column, sorted_)));
  }

 private:
  static Placement by_group(std::span<const std::uint32_t> group_of) {
    Buffer<Row> order = identity_order(group_of.size());
    sort_rows(order, group_of);
    return Placement::from_order(order, order.size());
  }

  Placement sorted_;
  NodeExchange exchange_;
  Buffer<std::uint32_t> groups_;
};

/// For each run, the value that all its rows have, if there is one.
Column common_values(const Column& values, const Runs& runs) {
  Column result(Type::text, runs.size() - 1);
  result.share_dictionary(values);
  for (std::size_t run = 0; run + 1 < runs.size(); ++run) {
    const std::span<const Cell> cells = values.cells_in(runs[run], runs[run + 1]);
    if (cells.size() == runs[run + 1] - runs[run] &&
        std::all_of(cells.begin(), cells.end(), [&](Cell cell) {
          return cell == cells[0] ||
                 values.dictionary().text(cell.id()) == values.dictionary().text(cells[0].id());
        })) {
      result.put(run, cells[0]);
    }
  }
  return result;
}

/// The names sort in the order of the groups, as the paths of profiles must.
std::string name_of_group(const Grouping& grouping, std::size_t group) {
  std::string name = fmt::format("group {:0{}}", group + 1, std::to_string(grouping.size()).size());
  for (const TableColumn& key : grouping.keys.columns) {
    const std::optional<Cell> value = key.values.at(group);
    name += fmt::format(" {}={}", key.field.name, value ? key.values.text_of(*value) : "");
  }
  return name;
}

/// Fills in the origins and the metadata of the groups' profiles; returns their sizes.
Column describe_groups(const Workspace& workspace, const Grouping& grouping,
                       const std::vector<std::uint32_t>& starts, Ensemble& grouped) {
  const Ensemble& ensemble = workspace.ensemble;
  const std::uint32_t first = starts[workspace.ranks().rank()];
  const std::uint32_t count = starts[workspace.ranks().rank() + 1] - first;
  const ToGroups members(workspace.ranks(), grouping.group_of, starts);
  Runs runs(count + 1, 0);
  for (const std::uint32_t group : members.groups()) {
    ++runs[group + 1];
  }
  std::partial_sum(runs.begin(), runs.end(), runs.begin());

  const ColumnView hashes = members.move(ensemble.origins.at("hash"));
  const Column times =
      combine_runs(*members.move(ensemble.origins.at("modified")), runs, Combine::max);
  const Column bytes = combine_runs(*members.move(ensemble.origins.at("size")), runs, Combine::sum);
  Column sizes(Type::integer);
  for (std::uint32_t group = 0; group < count; ++group) {
    const std::span<const Cell> own = hashes->cells_in(runs[group], runs[group + 1]);
    push_origin(grouped.origins,
                {.path = name_of_group(grouping, first + group),
                 .modified = times.cells()[group].integer(),
                 .hash = hash_bytes({reinterpret_cast<const char*>(own.data()), own.size_bytes()}),
                 .size = bytes.cells()[group].bits,
                 .format = "group"});
    sizes.push({own.size()});
  }
  grouped.metadata.rows = count;
  for (const TableColumn& column : ensemble.metadata.columns) {
    const Column* key = grouping.keys.find(column.field.name);
    grouped.metadata.add(column.field, key != nullptr
                                           ? slice(*key, first, first + count)
                                           : common_values(*members.move(column.values), runs));
  }
  return sizes;
}

Measurements reduce_groups(const Workspace& workspace, const Samples& samples,
                           const std::vector<std::uint32_t>& starts, const Statistic& statistic) {
  const Measurements& perf = workspace.ensemble.perf();
  Buffer<std::uint32_t> group_of(samples.size());
  Buffer<NodeId> node_of(samples.size());
  for (std::size_t sample = 0; sample < samples.size(); ++sample) {
    group_of[sample] = samples.group(sample);
    node_of[sample] = samples.node(sample);
  }
  const ToGroups to_groups(workspace.ranks(), group_of, starts);
  Measurements rows{.tree = perf.tree, .profile = to_groups.groups()};
  const ColumnView nodes = to_groups.move(Column::of_ids(Type::node, node_of));
  for (const Cell node : nodes->cells()) {
    rows.node.push_back(node.id());
  }
  const Placement by_node = Placement::from_order(key_order(rows), rows.rows());
  rearrange(rows, by_node);
  for (const MetricColumn& column : perf.metrics) {
    Metric metric = column.metric;
    metric.additive &= statistic.name == "mean" || statistic.name == "sum";
    const Column values =
        std::move(compute_statistics(workspace, samples, column, {&statistic, 1})[0].values);
    rows.metrics.push_back({metric, column.label, place(*to_groups.move(values), by_node)});
  }
  return rows;
}

Work prepare(const Options& options) {
  return [options, statistic = reduction_of(options),
          over_ranks = over_ranks_of(options)](Workspace& workspace) {
    if (over_ranks == Combine::mean) {
      note_averaged_ranks(workspace);
    }
    const Grouping grouping = grouping_of(options, workspace);
    std::vector<std::uint32_t> starts;
    for (int rank = 0; rank <= workspace.ranks().size(); ++rank) {
      starts.push_back(grouping.size() * rank / workspace.ranks().size());
    }
    Ensemble grouped;
    const Column sizes = describe_groups(workspace, grouping, starts, grouped);
    grouped.perf() =
        reduce_groups(workspace, Samples(workspace, grouping, over_ranks), starts, statistic);
    replace_ensemble(workspace, std::move(grouped));
    set_metadata(workspace, "group_size", sizes);
  };
}

}  // namespace

Op group_op() {
  return {
      .name = "group",
      .summary = "collapse the profiles of each group into one",
      .effect = Op::Effect::ensemble,
      .options = {kByOption,
                  {"reduce", Option::Form::text, "mean",
                   "how their values become one: mean, median, min, max or sum"},
                  kOverRanksOption},
      .details =
          "Each value comes from the profiles that have one. The new profile keeps the metadata "
          "on which all its members agree, and gains group_size. Ranks that are averaged are "
          "counted as by reduce_ranks. Records outside the call tree "
          "are left out.",
      .example = R"(by = ["application", "jobsize"]
reduce = "median")",
      .prepare = prepare,
  };
}

}  // namespace coppice
