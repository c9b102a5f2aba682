#include "coppice/model/assemble.hpp"

#include <functional>
#include <map>
#include <utility>

#include "coppice/core/error.hpp"

namespace coppice {
namespace {

/// The columns that will become one, each with the first of its part's rows.
class Sources {
 public:
  void add(Column& column, std::size_t first_row) { sources_.emplace_back(&column, first_row); }

  /// Empties the sources, so that no more than one column is held twice.
  Column take(Type type, const Placement& placement) const {
    std::vector<Piece> pieces;
    pieces.reserve(sources_.size());
    for (const auto& [column, first_row] : sources_) {
      pieces.push_back({column, std::span(placement.destination).subspan(first_row)});
    }
    Column result = place(type, pieces, placement.size);
    for (const auto& [column, first_row] : sources_) {
      *column = Column(type);
    }
    return result;
  }

 private:
  std::vector<std::pair<Column*, std::size_t>> sources_;
};

using Chores = std::vector<std::function<void()>>;

void work_through(const Chores& chores, const ForEach& for_each) {
  for_each(chores.size(), [&](std::size_t index, unsigned /*worker*/) { chores[index](); });
}

/// Adds the chores that fill `result`, which has fields but no rows, from the tables' columns of
/// the same names.
void join_tables(Table& result, std::span<Table* const> tables, const Placement& placement,
                 Chores& chores) {
  std::map<std::string_view, Sources> sources;
  std::size_t first_row = 0;
  for (Table* table : tables) {
    for (TableColumn& column : table->columns) {
      if (column.values.count() > 0) {
        sources[column.field.name].add(column.values, first_row);
      }
    }
    first_row += table->rows;
  }
  result.rows = placement.size;
  for (TableColumn& column : result.columns) {
    chores.emplace_back(
        [&values = column.values, &placement, own = std::move(sources[column.field.name])] {
          values = own.take(values.type(), placement);
        });
  }
}

/// The ids in `whole` of the nodes of a part that have rows.
std::vector<NodeId> ids_in(CallTree& whole, const Measurements& part) {
  return whole.add(part.tree, part.tree.with_ancestors(nodes_with_rows(part)));
}

/// How the values of a section's metrics get to their rows.
struct Joining {
  std::vector<Sources> sources;  // For each metric.
  Placement placement;
};

/// Gives `result` its tree, its keys and metrics without values.
Joining join_keys(Measurements& result, std::span<Ensemble> parts, Section section,
                  const Placement& profiles, const Outline& outline) {
  CallTree tree = outline.trees[section];
  Reshaped sorted = canonical(tree, Mask(tree.size(), 1));
  result.tree = std::move(sorted.tree);
  Reconciled reconciled = reconcile(outline.variants[section]);
  std::vector<Sources> sources(reconciled.columns.size());

  std::size_t rows = 0;
  for (const Ensemble& part : parts) {
    rows += part.sections[section].rows();
  }
  if (rows >= kNone) {
    throw Error("one rank has more than its limit of 4,294,967,294 rows; run with more ranks");
  }
  result.node.resize(rows);
  result.profile.resize(rows);
  std::size_t first_row = 0;
  std::size_t first_profile = 0;
  for (Ensemble& ensemble : parts) {
    Measurements& part = ensemble.sections[section];
    for (MetricColumn& column : part.metrics) {
      if (column.values.count() > 0) {
        const std::size_t target = reconciled.column_of.at({column.metric, column.values.type()});
        conform(column, reconciled.columns[target]);
        sources[target].add(column.values, first_row);
      }
    }
    const std::vector<NodeId> node_ids = ids_in(tree, part);
    for (std::size_t row = 0; row < part.rows(); ++row) {
      result.node[first_row + row] = sorted.new_id[node_ids[part.node[row]]];
      result.profile[first_row + row] = profiles.destination[first_profile + part.profile[row]];
    }
    first_row += part.rows();
    for (std::size_t axis = 0; axis < result.axes.size(); ++axis) {
      append(result.axes[axis], part.axes[axis]);
    }
    part = Measurements{.metrics = std::move(part.metrics)};
    first_profile += ensemble.profiles();
  }

  Placement placement = Placement::from_order(key_order(result), rows);
  rearrange(result, placement);
  result.metrics = std::move(reconciled.columns);
  return {std::move(sources), std::move(placement)};
}

}  // namespace

void Outline::add(const Ensemble& part) {
  for (std::size_t section = 0; section < trees.size(); ++section) {
    ids_in(trees[section], part.sections[section]);
    add_variants(variants[section], part.sections[section].metrics);
  }
  for (const TableColumn& column : part.metadata.columns) {
    if (column.values.count() > 0) {
      keys.insert(column.field.name);
    }
  }
}

void Outline::add(const Outline& other) {
  for (std::size_t section = 0; section < trees.size(); ++section) {
    trees[section].add(other.trees[section]);
    add_variants(variants[section], other.variants[section]);
  }
  keys.insert(other.keys.begin(), other.keys.end());
}

Ensemble assemble(std::vector<Ensemble> parts, std::span<const Row> order, const Outline& outline,
                  const ForEach& for_each) {
  const Placement profiles = Placement::from_order(order, order.size());
  Ensemble result;
  std::array<Joining, 3> joinings;
  Chores chores;
  for (const Section section : {kPerf, kUnattributed, kTimeseries}) {
    chores.emplace_back([&, section] {
      joinings[section] = join_keys(result.sections[section], parts, section, profiles, outline);
    });
  }
  work_through(std::exchange(chores, {}), for_each);

  for (const Section section : {kPerf, kUnattributed, kTimeseries}) {
    const Joining& joining = joinings[section];
    for (std::size_t metric = 0; metric < joining.sources.size(); ++metric) {
      chores.emplace_back(
          [&values = result.sections[section].metrics[metric].values, &joining, metric] {
            values = joining.sources[metric].take(values.type(), joining.placement);
          });
    }
  }

  // These come last: their smaller columns leave holes in the heap, which would add to the peak.
  std::vector<Table*> origins;
  std::vector<Table*> metadata;
  for (Ensemble& part : parts) {
    origins.push_back(&part.origins);
    metadata.push_back(&part.metadata);
  }
  for (const std::string& key : outline.keys) {
    result.metadata.add({.name = key}, Column(Type::text));
  }
  join_tables(result.origins, origins, profiles, chores);
  join_tables(result.metadata, metadata, profiles, chores);
  work_through(chores, for_each);
  return result;
}

}  // namespace coppice
