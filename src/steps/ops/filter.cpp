#include "coppice/steps/edit.hpp"
#include "coppice/steps/names.hpp"
#include "coppice/steps/op.hpp"

namespace coppice {
namespace {

Work prepare(const Options& options) {
  return [options, where = expression_of(options, "where")](Workspace& workspace) {
    options.blaming("where",
                    [&] { keep_profiles(workspace, ProfileNames(workspace).select(where)); });
  };
}

}  // namespace

Op filter_op() {
  return {
      .name = "filter",
      .summary = "keep the profiles that meet a condition",
      .effect = Op::Effect::ensemble,
      .options =
          {{"where", Option::Form::text, Option::kRequired,
            "a condition on metadata, `profile` (the file), root(METRIC) or at(METRIC, 'node')"}},
      .details =
          "Nodes, metrics and keys that no profile has any more go too. If a profile has "
          "several roots, root(METRIC) is the greatest of their values.",
      .example = R"(where = "tuning != 'library' and problem_size >= 2e6")",
      .prepare = prepare,
  };
}

}  // namespace coppice
