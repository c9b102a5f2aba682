#include "coppice/model/assemble.hpp"

#include <map>

#include "coppice/core/error.hpp"

namespace coppice {
namespace {

/// The columns that will become one, each with the first of its part's rows.
class Sources {
 public:
  void add(Column& column, std::size_t first_row) { sources_.emplace_back(&column, first_row); }

  /// Empties the sources, so that no more than one column is held twice.
  Column take(Type type, const Placement& placement) {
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

/// Fills `result`, which has fields but no rows, from the tables' columns of the same names.
void join_tables(Table& result, std::span<Table* const> tables, const Placement& placement,
                 const ForEach& for_each) {
  std::map<std::string_view, Sources> sources;
  for (const TableColumn& column : result.columns) {
    sources[column.field.name];
  }
  std::size_t first_row = 0;
  for (Table* table : tables) {
    for (TableColumn& column : table->columns) {
      if (column.values.count() > 0) {
        sources.at(column.field.name).add(column.values, first_row);
      }
    }
    first_row += table->rows;
  }
  result.rows = placement.size;
  for_each(result.columns.size(), [&](std::size_t index, unsigned /*worker*/) {
    TableColumn& column = result.columns[index];
    column.values = sources.at(column.field.name).take(column.values.type(), placement);
  });
}

/// The ids in `whole` of the nodes of a part that have rows.
std::vector<NodeId> ids_in(CallTree& whole, const Measurements& part) {
  return whole.add(part.tree, part.tree.with_ancestors(nodes_with_rows(part)));
}

Measurements join_sections(std::span<Ensemble> parts, Section section, const Placement& profiles,
                           const Outline& outline, const ForEach& for_each) {
  CallTree tree = outline.trees[section];
  Reshaped sorted = canonical(tree, Mask(tree.size(), 1));
  Measurements result{.tree = std::move(sorted.tree)};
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

  const Placement placement = Placement::from_order(key_order(result), rows);
  rearrange(result, placement);
  result.metrics = std::move(reconciled.columns);
  for_each(sources.size(), [&](std::size_t index, unsigned /*worker*/) {
    Column& values = result.metrics[index].values;
    values = sources[index].take(values.type(), placement);
  });
  return result;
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
  for (const Section section : {kPerf, kUnattributed, kTimeseries}) {
    result.sections[section] = join_sections(parts, section, profiles, outline, for_each);
  }

  std::vector<Table*> origins;
  std::vector<Table*> metadata;
  for (Ensemble& part : parts) {
    origins.push_back(&part.origins);
    metadata.push_back(&part.metadata);
  }
  for (const std::string& key : outline.keys) {
    result.metadata.add({.name = key}, Column(Type::text));
  }
  join_tables(result.origins, origins, profiles, for_each);
  join_tables(result.metadata, metadata, profiles, for_each);
  return result;
}

}  // namespace coppice
