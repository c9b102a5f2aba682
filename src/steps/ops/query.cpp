#include "coppice/query/path_query.hpp"
#include "coppice/steps/names.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/prune.hpp"

namespace coppice {
namespace {

Mask match(const Workspace& workspace, const PathQuery& query, QueryMode mode) {
  const Measurements& perf = workspace.ensemble.perf();
  const Runs offsets = node_offsets(perf.node, perf.tree.size());
  RowNames names(workspace);
  std::vector<Mask> outcomes(query.columns().size());
  for (std::size_t test = 0; test < outcomes.size(); ++test) {
    Binding values;
    try {
      values = names.bind({.name = query.columns()[test], .is_backquoted = true});
    } catch (const UsageError& error) {
      throw query.error_at(test, error.what());
    }
    workspace.ranks().together([&] { outcomes[test] = query.test_rows(test, values, offsets); });
    workspace.ranks().bitwise_or(outcomes[test]);
  }
  return query.match(perf.tree, outcomes, mode);
}

Work prepare(const Options& options) {
  const PathQuery query =
      options.blaming("match", [&] { return PathQuery::parse(options.text("match")); });
  const auto mode = static_cast<QueryMode>(options.choice("mode", {"all", "any"}));
  return [options, query, mode](Workspace& workspace) {
    options.blaming("match", [&] {
      keep_nodes(workspace, match(workspace, query, mode),
                 {options.flag("squash"), options.flag("recompute")});
    });
  };
}

}  // namespace

Op query_op() {
  return {
      .name = "query",
      .summary = "keep the nodes on call paths that match a Hatchet query",
      .effect = Op::Effect::ensemble,
      .options = {{"match", Option::Form::text, Option::kRequired,
                   "a query in Hatchet's string dialect"},
                  {"mode", Option::Form::text, "all",
                   "whether all of a node's rows must pass a test, or any"},
                  kSquashOption,
                  kRecomputeOption},
      .details =
          "Siblings that squashing makes equal merge: additive metrics add up, and the others "
          "are missing there. The time of a removed node goes to no other.",
      .example = R"(match = 'MATCH ("*")->(p) WHERE p."name" STARTS WITH "MPI_"')",
      .prepare = prepare,
  };
}

}  // namespace coppice
