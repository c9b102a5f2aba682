#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/model/reshape.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/steps/op.hpp"
#include "query/regex.hpp"

namespace coppice {
namespace {

Work prepare(const Options& options) {
  const query::Regex pattern =
      options.blaming("pattern", [&] { return query::Regex(options.text("pattern")); });
  const std::string replacement = options.text("replacement");
  options.blaming("replacement", [&] { return pattern.replace("", replacement); });
  return [options, pattern, replacement](Workspace& workspace) {
    bool has_changes = false;
    Reshaped reshaped = renamed(workspace.ensemble.perf().tree, [&](std::string_view name) {
      std::string changed = pattern.replace(std::string(name), replacement);
      has_changes |= changed != name;
      return changed;
    });
    if (has_changes) {
      reshape(workspace, std::move(reshaped));
    } else if (workspace.ranks().is_root()) {
      log_warning("rename_nodes changes no name with " + in_quotes(options.text("pattern")));
    }
  };
}

}  // namespace

Op rename_nodes_op() {
  return {
      .name = "rename_nodes",
      .summary = "rename nodes by a regular expression, merging siblings that become equal",
      .effect = Op::Effect::ensemble,
      .options = {{"pattern", Option::Form::text, Option::kRequired,
                   "a regex, sought in each name"},
                  {"replacement", Option::Form::text, Option::kRequired,
                   "what replaces each match; \\1 is the first group"}},
      .details = "Where nodes merge, additive metrics add up and the others are missing.",
      .example = R"(pattern = '^(stream|stencil)_.*'
replacement = '\1_kernels')",
      .prepare = prepare,
  };
}

}  // namespace coppice
