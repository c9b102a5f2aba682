#include "coppice/steps/names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "coppice/core/text.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/steps/samples.hpp"

namespace coppice {
namespace {

using Place = Reference::Place;

constexpr std::array<std::string_view, 5> kNodeFacts{"name", "type", "path", "depth", "is_leaf"};

Column make_node_fact(const CallTree& tree, std::string_view fact) {
  if (fact == "path") {
    return paths_of(tree, Mask(tree.size(), 1));
  }
  const Mask leaves = tree.leaves();
  Column column(fact == "depth" ? Type::integer : fact == "is_leaf" ? Type::boolean : Type::text);
  for (NodeId node = 0; node < tree.size(); ++node) {
    if (column.type() != Type::text) {
      column.push({fact == "depth" ? tree.depth(node) : leaves[node]});
    } else {
      column.push_text(fact == "name" ? tree.name(node) : tree.frame(node).type);
    }
  }
  return column;
}

std::vector<std::string> joined(std::vector<std::string> first,
                                const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// For each profile, its greatest value among these nodes.
Column greatest_at(const Column& values, const PerProfile& keys, std::span<const NodeId> nodes,
                   std::size_t profiles) {
  Buffer<Row> source(profiles, kNone);
  Buffer<double> greatest(profiles);
  for (const NodeId node : nodes) {
    const auto [first, last] = std::equal_range(keys.node().begin(), keys.node().end(), node);
    const std::size_t end = values.count_before(last - keys.node().begin());
    for (std::size_t index = values.count_before(first - keys.node().begin()); index < end;
         ++index) {
      const ProfileId profile = keys.profile()[values.row_of(index)];
      const double value = values.cells()[index].as_real(values.type());
      if (source[profile] == kNone || value > greatest[profile]) {
        source[profile] = values.row_of(index);
        greatest[profile] = value;
      }
    }
  }
  return gather(values, source);
}

}  // namespace

void Names::with_resolver(const Expression& expression,
                          const std::function<void(const Resolver&)>& work) {
  // Binding may communicate and evaluating may fail on one rank, so the two are kept apart.
  std::vector<Binding> bindings;
  for (const Reference& reference : expression.references()) {
    try {
      bindings.push_back(bind(reference));
    } catch (const UsageError& error) {
      throw expression.error_at(reference, error.what());
    }
  }
  std::size_t next = 0;
  ranks().together([&] { work([&](const Reference& /*name*/) { return bindings.at(next++); }); });
}

Mask Names::select(const Expression& expression) {
  Mask result;
  with_resolver(expression,
                [&](const Resolver& names) { result = expression.select(rows_, names); });
  return result;
}

Column Names::evaluate(const Expression& expression) {
  Column result;
  with_resolver(expression,
                [&](const Resolver& names) { result = expression.evaluate(rows_, names); });
  return result;
}

Column Names::evaluate_numbers(const Expression& expression) {
  Column result;
  with_resolver(expression,
                [&](const Resolver& names) { result = expression.evaluate_numbers(rows_, names); });
  return result;
}

bool Names::means_built_in(const Reference& reference, std::string_view name, bool is_also_data) {
  if (reference.name != name) {
    return !is_also_data && reference.name == fmt::format("this.{}", name);
  }
  if (is_also_data && !reference.is_backquoted) {
    throw UsageError(fmt::format(
        "'{0}' is both built in and in the profiles; write this.{0} for the first or `{0}` for the "
        "second",
        name));
  }
  return !is_also_data;
}

const Column* Names::metadata(std::string_view name) const {
  constexpr std::string_view kPrefix = "metadata.";
  const Column* column = ensemble().metadata.find(name);
  return column == nullptr && name.starts_with(kPrefix)
             ? ensemble().metadata.find(name.substr(kPrefix.size()))
             : column;
}

const Column* Names::profile_fact(const Reference& reference, bool is_also_data) {
  return means_built_in(reference, "profile", is_also_data) ? hold(profile_names(ensemble()))
                                                            : nullptr;
}

const Column* Names::node_fact(const Reference& reference, bool is_also_data) {
  for (const std::string_view fact : kNodeFacts) {
    if (means_built_in(reference, fact, is_also_data)) {
      return hold(make_node_fact(ensemble().perf().tree, fact));
    }
  }
  return nullptr;
}

std::vector<std::string> Names::with_node_facts(std::vector<std::string> names) {
  names.insert(names.end(), kNodeFacts.begin(), kNodeFacts.end());
  return names;
}

std::span<const Row> Names::nodes_for(const Reference& reference, std::span<const NodeId> node) {
  if (reference.place == Place::here) {
    return node;
  }
  const CallTree& tree = ensemble().perf().tree;
  std::vector<NodeId> meant(
      tree.size(), reference.place == Place::node ? node_named(tree, reference.node) : kNone);
  for (NodeId own = 0; own < tree.size() && reference.place != Place::node; ++own) {
    const NodeId parent = tree.parent(own);
    meant[own] = reference.place == Place::parent ? parent : parent == kNone ? own : meant[parent];
  }
  Buffer<Row>& result = indices_.emplace_back(node.size());
  std::transform(node.begin(), node.end(), result.begin(), [&](NodeId own) { return meant[own]; });
  return result;
}

std::span<const Row> Names::rows_for(const Reference& reference, const TreeRows& rows) {
  if (reference.place == Place::node) {
    return indices_.emplace_back(rows_at(rows, node_named(rows.tree, reference.node)));
  }
  return indices_.emplace_back(reference.place == Place::root ? root_rows(rows)
                                                              : parent_rows(rows));
}

Binding ProfileNames::bind(const Reference& reference) {
  const Measurements& perf = ensemble().perf();
  if (reference.place == Place::here) {
    const Column* key = metadata(reference.name);
    const Column* fact = profile_fact(reference, key != nullptr);
    if (fact != nullptr || key != nullptr) {
      return {fact != nullptr ? fact : key};
    }
    if (find_metric(perf.metrics, reference.name) == nullptr) {
      throw UsageError(unknown_name("metadata key", reference.name,
                                    joined(ensemble().metadata.names(), {"profile"})));
    }
  }
  const MetricColumn& metric = metric_named(perf.metrics, reference.name);
  if (reference.place == Place::here || reference.place == Place::parent) {
    throw UsageError(fmt::format(
        "a profile has this metric at many nodes; write root(`{0}`) or at(`{0}`, 'node')",
        printable(reference.name)));
  }
  std::vector<NodeId> nodes;
  for (NodeId node = 0; node < perf.tree.size() && reference.place == Place::root; ++node) {
    if (perf.tree.depth(node) == 0) {
      nodes.push_back(node);
    }
  }
  if (reference.place == Place::node) {
    nodes = {node_named(perf.tree, reference.node)};
  }
  const PerProfile keys(ranks(), perf, Combine::mean);
  return {hold(greatest_at(*keys.values(metric), keys, nodes, ensemble().profiles()))};
}

Binding RowNames::bind(const Reference& reference) {
  const Measurements& perf = ensemble().perf();
  const MetricColumn* metric = find_metric(perf.metrics, reference.name);
  const Column* key = metadata(reference.name);
  const bool is_data = metric != nullptr || key != nullptr;
  if (const Column* fact = node_fact(reference, is_data)) {
    return {fact, nodes_for(reference, perf.node)};
  }
  if (const Column* fact = profile_fact(reference, is_data)) {
    return {fact, perf.profile};
  }
  for (std::size_t axis = 0; axis < kAxisNames.size(); ++axis) {
    if (means_built_in(reference, kAxisNames[axis], is_data)) {
      return {&perf.axes[axis]};
    }
  }
  if (!is_data) {
    throw UsageError(unknown_name(
        "metric or key", reference.name,
        with_node_facts(joined(labels_of(perf.metrics), ensemble().metadata.names()))));
  }
  if (metric == nullptr) {
    return {key, perf.profile};
  }
  if (reference.place == Place::here) {
    return {&metric->values};
  }
  if (!lanes_) {
    lanes_ = lanes_of(perf);
  }
  return {&metric->values, rows_for(reference, {perf.tree, perf.node, *lanes_})};
}

TableNames::TableNames(const Workspace& workspace, const Table& table)
    : Names(workspace, workspace.ranks().sum(table.at("node").count())), table_(table) {
  const Column nodes = ranks().all_gather(table.at("node"));
  Buffer<NodeId> node_of(nodes.size(), 0);
  Buffer<Row> order(nodes.count());
  for (std::size_t index = 0; index < order.size(); ++index) {
    order[index] = nodes.row_of(index);
    node_of[order[index]] = nodes.cells()[index].id();
  }
  sort_rows(order, node_of);
  by_node_ = Placement::from_order(order, nodes.size());
  node_ = place(node_of, by_node_);
}

Column TableNames::whole(const Column& column) const {
  return place(ranks().all_gather(column), by_node_);
}

std::span<const std::uint32_t> TableNames::lanes() {
  if (!lanes_) {
    // A table's keys are the text columns that follow `node`.
    std::vector<TableColumn> keys;
    for (const TableColumn& column : std::span(table_.columns).subspan(1)) {
      if (column.values.type() != Type::text) {
        break;
      }
      keys.push_back({column.field, whole(column.values)});
    }
    lanes_ = group_rows(Communicator(), node_.size(), keys).group_of;
    Buffer<NodeId> latest(node_.size(), kNone);
    for (std::size_t row = 0; row < node_.size(); ++row) {
      if (std::exchange(latest[(*lanes_)[row]], node_[row]) == node_[row]) {
        throw UsageError("this table has several rows for a node, so none stands for another node");
      }
    }
  }
  return *lanes_;
}

Binding TableNames::bind(const Reference& reference) {
  const Column* column = table_.find(reference.name);
  if (const Column* fact = node_fact(reference, column != nullptr)) {
    return {fact, nodes_for(reference, node_)};
  }
  if (column == nullptr || column->type() > Type::text) {
    std::vector<std::string> names;
    for (const TableColumn& other : table_.columns) {
      if (other.values.type() <= Type::text) {
        names.push_back(other.field.name);
      }
    }
    throw UsageError(unknown_name("column", reference.name, with_node_facts(names)));
  }
  const Column* values = hold(whole(*column));
  if (reference.place == Place::here) {
    return {values};
  }
  return {values, rows_for(reference, {ensemble().perf().tree, node_, lanes()})};
}

Expression expression_of(const Options& options, std::string_view name) {
  return options.blaming(name, [&] { return Expression::parse(options.text(name)); });
}

}  // namespace coppice
