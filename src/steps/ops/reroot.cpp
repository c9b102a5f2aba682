#include "coppice/model/lineage.hpp"
#include "coppice/model/reshape.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/prune.hpp"

namespace coppice {
namespace {

Work prepare(const Options& options) {
  if (options.one_of({"at", "add"}) == "add") {
    return [name = options.text("add")](Workspace& workspace) {
      reshape(workspace, with_root(workspace.ensemble.perf().tree, name));
    };
  }
  return [options](Workspace& workspace) {
    const CallTree& tree = workspace.ensemble.perf().tree;
    Mask keep(tree.size());
    for (const std::string& name : options.texts("at")) {
      for (const NodeId node : options.blaming("at", [&] { return nodes_named(tree, name); })) {
        keep[node] = 1;
      }
    }
    for (NodeId node = 0; node < tree.size(); ++node) {
      keep[node] |= tree.parent(node) == kNone ? 0 : keep[tree.parent(node)];
    }
    keep_nodes(workspace, keep, {.recompute = false});
  };
}

}  // namespace

Op reroot_op() {
  return {
      .name = "reroot",
      .summary = "make a node the root, or add one above all roots",
      .effect = Op::Effect::ensemble,
      .options = {{"at", Option::Form::texts, "",
                   "names or paths; only these nodes and all below them stay"},
                  {"add", Option::Form::text, "", "the name of a new root"}},
      .details =
          "Give one of the two. Several nodes of one name merge into one root. An added root has "
          "no rows until an inclusive step gives it some.",
      .example = R"(at = "solve_pressure")",
      .prepare = prepare,
  };
}

}  // namespace coppice
