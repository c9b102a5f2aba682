#include <fmt/core.h>

#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/steps/names.hpp"
#include "coppice/steps/op.hpp"

namespace coppice {
namespace {

struct Derived {
  Metric metric;
  Expression expression;
};

Work prepare(const Options& options) {
  const auto scope =
      static_cast<Scope>(options.choice("scope", {"inclusive", "exclusive", "neither"}));
  const bool is_amount = scope != Scope::neither;
  std::vector<Derived> columns;
  for (const Setting& column : options.setting("columns").items) {
    options.blaming_at(column, [&] {
      columns.push_back({{.name = column.key,
                          .unit = options.text("unit"),
                          .scope = scope,
                          .combine = is_amount ? Combine::sum : Combine::mean,
                          .additive = is_amount},
                         Expression::parse(metadata_of(column).first)});
    });
  }
  if (columns.empty()) {
    options.fail("columns", "'columns' is empty; write columns.NAME = \"EXPRESSION\"");
  }
  return [options, columns](Workspace& workspace) {
    const Measurements& perf = workspace.ensemble.perf();
    if (!options.has("scope") &&
        workspace.ranks().any(perf.axes[kThread].count() + perf.axes[kStep].count() > 0)) {
      options.fail(
          "",
          "these profiles have threads or time steps, so say how the new values combine: "
          "scope = \"exclusive\" or \"inclusive\" adds them, \"neither\" takes their mean");
    }
    for (std::size_t index = 0; index < columns.size(); ++index) {
      options.blaming_at(options.setting("columns").items[index], [&] {
        Column values = RowNames(workspace).evaluate_numbers(columns[index].expression);
        if (!workspace.ranks().any(values.count() > 0) && workspace.ranks().is_root()) {
          log_warning(fmt::format("the derived metric {} is missing in every row",
                                  in_quotes(columns[index].metric.name)));
        }
        add_metric(workspace, columns[index].metric, std::move(values));
      });
    }
  };
}

}  // namespace

Op derive_op() {
  return {
      .name = "derive",
      .summary = "add metrics worked out from others",
      .effect = Op::Effect::ensemble,
      .options =
          {{"columns", Option::Form::table, Option::kRequired,
            "name = expression, for each new metric; later ones may use earlier ones"},
           {"unit", Option::Form::text, "", "their unit"},
           {"scope", Option::Form::text, "neither",
            "inclusive or exclusive for amounts, which add up; neither for ratios and the like"}},
      .details =
          "An expression is evaluated for each performance row. It knows the metrics, also as "
          "root(X), parent(X) and at(X, 'node'); the metadata; and name, path, type, depth, "
          "is_leaf, profile, rank, thread and step. A metric is never overwritten.",
      .example = R"x(columns.imbalance = "`Max time/rank` / `Avg time/rank`"
columns.share = "`Total time` / root(`Total time`)")x",
      .prepare = prepare,
  };
}

}  // namespace coppice
