#include "coppice/steps/op.hpp"
#include "steps/twins.hpp"

namespace coppice {
namespace {

Work prepare(const Options& options) {
  return [options](Workspace& workspace) {
    add_twins(workspace, labels_to_convert(options, workspace, Scope::inclusive));
  };
}

}  // namespace

Op exclusive_op() {
  return {
      .name = "exclusive",
      .summary = "add exclusive metrics: each node's inclusive value less its children's",
      .effect = Op::Effect::ensemble,
      .options = {{"metrics", Option::Form::texts, "",
                   "inclusive metrics that add up across nodes; all of them if none is named"}},
      .details =
          "'X (inc)' gives 'X', and any other X gives 'X (exc)'; if that name is taken, "
          "' (recomputed)' is added to it. A child without a value is passed over for those "
          "below it. Values can be negative, as when only some ranks enter a child.",
      .example = R"(metrics = ["Avg time/rank"])",
      .prepare = prepare,
  };
}

}  // namespace coppice
