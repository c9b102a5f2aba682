#pragma once

// What the names in an expression stand for, where its rows are profiles, performance rows or the
// rows of a table.

#include <deque>
#include <optional>
#include <span>

#include "coppice/model/lineage.hpp"
#include "coppice/query/expression.hpp"
#include "coppice/steps/options.hpp"
#include "coppice/steps/workspace.hpp"

namespace coppice {

/// Evaluates expressions over one kind of row. All of it is collective, and fails on all ranks or
/// on none. The workspace must not change while it is in use.
class Names {
 public:
  virtual ~Names() = default;

  /// As the functions of Expression, on this rank's rows.
  Mask select(const Expression& expression);
  Column evaluate(const Expression& expression);
  Column evaluate_numbers(const Expression& expression);

  /// Lasts as long as this object. Throws UsageError, with the nearest match, on an unknown name.
  virtual Binding bind(const Reference& reference) = 0;

 protected:
  Names(const Workspace& workspace, std::size_t rows) : workspace_(workspace), rows_(rows) {}

  /// Whether a name means the built-in value that it spells, which `this.` may precede. It is an
  /// error if a bare name could also be data.
  static bool means_built_in(const Reference& reference, std::string_view name, bool is_also_data);
  /// The column of a metadata key, which `metadata.` may precede; null if there is none.
  const Column* metadata(std::string_view name) const;
  /// `profile`, for each of this rank's profiles; null for any other name.
  const Column* profile_fact(const Reference& reference, bool is_also_data);
  /// `name`, `depth`, `is_leaf`, `path` or `type`, for each node; null for any other name.
  const Column* node_fact(const Reference& reference, bool is_also_data);
  /// For each row, the node or the row that a reference's place means; empty for its own row.
  std::span<const Row> nodes_for(const Reference& reference, std::span<const NodeId> node);
  std::span<const Row> rows_for(const Reference& reference, const TreeRows& rows);
  static std::vector<std::string> with_node_facts(std::vector<std::string> names);

  const Column* hold(Column column) { return &columns_.emplace_back(std::move(column)); }
  const Ensemble& ensemble() const { return workspace_.ensemble; }
  const Communicator& ranks() const { return workspace_.ranks(); }

 private:
  void with_resolver(const Expression& expression,
                     const std::function<void(const Resolver&)>& work);

  const Workspace& workspace_;
  std::size_t rows_;
  std::deque<Column> columns_;
  std::deque<Buffer<Row>> indices_;
};

/// A row for each profile: metadata, `profile`, and metrics through `root` and `at`.
class ProfileNames : public Names {
 public:
  explicit ProfileNames(const Workspace& workspace)
      : Names(workspace, workspace.ensemble.profiles()) {}
  Binding bind(const Reference& reference) override;
};

/// A row for each performance row: metrics, then metadata, and the facts of its node and profile.
class RowNames : public Names {
 public:
  explicit RowNames(const Workspace& workspace)
      : Names(workspace, workspace.ensemble.perf().rows()) {}
  Binding bind(const Reference& reference) override;

 private:
  std::optional<Buffer<std::uint32_t>> lanes_;
};

/// A row for each row of a table whose column `node` is of the ensemble's tree: the table's columns
/// and the facts of the node. Every rank evaluates all rows, sorted by node.
class TableNames : public Names {
 public:
  /// `table` is distributed.
  TableNames(const Workspace& workspace, const Table& table);
  Binding bind(const Reference& reference) override;

  std::span<const NodeId> node() const { return node_; }

 private:
  Column whole(const Column& column) const;
  std::span<const std::uint32_t> lanes();

  const Table& table_;
  Placement by_node_;
  Buffer<NodeId> node_;
  std::optional<Buffer<std::uint32_t>> lanes_;
};

/// Parses the expression that an option gives, blaming the option for an error.
Expression expression_of(const Options& options, std::string_view name);

}  // namespace coppice
