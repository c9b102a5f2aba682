#include "coppice/model/lineage.hpp"
#include "coppice/steps/op.hpp"
#include "steps/twins.hpp"

namespace coppice {
namespace {

Work prepare(const Options& options) {
  return [options](Workspace& workspace) {
    const std::vector<std::string> labels = labels_to_convert(options, workspace, Scope::exclusive);
    workspace.ranks().together(
        [&] { fill_gaps(workspace.ensemble.perf(), workspace.team.for_each); });
    add_twins(workspace, labels);
  };
}

}  // namespace

Op inclusive_op() {
  return {
      .name = "inclusive",
      .summary = "add inclusive metrics: each node's exclusive value and all below it",
      .effect = Op::Effect::ensemble,
      .options = {{"metrics", Option::Form::texts, "",
                   "exclusive metrics that add up across nodes; all of them if none is named"}},
      .details =
          "'X (exc)' gives 'X', and any other X gives 'X (inc)'; if that name is taken, "
          "' (recomputed)' is added to it. Ancestors without a row get one. Run it before group or "
          "reduce_ranks: means over different profiles or ranks add up to too much.",
      .example = R"x(metrics = ["Total time (exc)"])x",
      .prepare = prepare,
  };
}

}  // namespace coppice
