#include "steps/twins.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/text.hpp"
#include "coppice/model/inclusive.hpp"
#include "coppice/model/lineage.hpp"
#include "coppice/steps/common_options.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/steps/samples.hpp"

namespace coppice {

std::string twin_label(const MetricColumn& column) {
  const bool is_inclusive = column.metric.scope == Scope::inclusive;
  const std::string own = is_inclusive ? " (inc)" : " (exc)";
  const std::string& label = column.label;
  return label.ends_with(own) ? label.substr(0, label.size() - own.size())
                              : label + (is_inclusive ? " (exc)" : " (inc)");
}

const MetricColumn* needed_twin(const Ensemble& ensemble, const MetricColumn& column) {
  if (ensemble.metadata.find("coppice.tree") == nullptr || !column.label.ends_with(" (inc)")) {
    return nullptr;
  }
  const MetricColumn* twin = find_metric(ensemble.perf().metrics, twin_label(column));
  return twin != nullptr && twin->metric.scope == Scope::exclusive ? twin : nullptr;
}

void add_twins(Workspace& workspace, const std::vector<std::string>& labels) {
  Measurements& perf = workspace.ensemble.perf();
  const std::vector<const MetricColumn*> sources = metrics_named(perf.metrics, labels);
  const Buffer<std::uint32_t> lanes = lanes_of(perf);
  const TreeRows rows{perf.tree, perf.node, lanes};
  const Buffer<Row> ancestors = ancestor_rows(rows);

  const std::set<std::string_view> taken = names_of(perf.metrics);
  std::vector<MetricColumn> twins(sources.size());
  workspace.team.for_each(sources.size(), [&](std::size_t index, unsigned /*worker*/) {
    const MetricColumn& source = *sources[index];
    const bool is_inclusive = source.metric.scope == Scope::inclusive;
    const std::string label = twin_label(source);
    twins[index].metric = {.name = label + std::string(taken.contains(label) ? kRecomputed : ""),
                           .unit = source.metric.unit,
                           .scope = is_inclusive ? Scope::exclusive : Scope::inclusive,
                           .combine = source.metric.combine,
                           .weight = source.metric.weight};
    if (!is_inclusive) {
      twins[index].values = inclusive_of(source.values, ancestors);
    } else if (source.values.is_full()) {
      twins[index].values = exclusive_of(source.values, ancestors);
    } else {
      twins[index].values = exclusive_of(source.values, ancestor_rows(rows, source.values));
    }
  });
  const std::set<std::string_view> renewed = names_of(twins);
  std::erase_if(perf.metrics, [&](const MetricColumn& old) {
    return old.metric.name.ends_with(kRecomputed) && renewed.contains(old.metric.name);
  });
  add_metrics(workspace, std::move(twins));
}

std::vector<std::string> labels_to_convert(const Options& options, const Workspace& workspace,
                                           Scope scope) {
  const bool are_named = !metrics_in(options, "metrics", workspace).empty();
  std::vector<std::string> labels;
  for (const MetricColumn* column : metrics_of(options, workspace)) {
    const Metric& metric = column->metric;
    if (metric.scope == scope && metric.additive) {
      if (are_named || !column->label.ends_with(kRecomputed)) {
        labels.push_back(column->label);
      }
    } else if (are_named && metric.additive) {
      options.fail("metrics", fmt::format("{} is {} already", in_quotes(column->label),
                                          name_of(metric.scope)));
    } else if (are_named) {
      options.fail(
          "metrics",
          fmt::format("{} does not add up across nodes (minima, maxima, ratios and sizes do not), "
                      "so it has no other form; choose a sum or a mean over ranks",
                      in_quotes(column->label)));
    }
  }
  if (labels.empty()) {
    options.fail(
        "",
        fmt::format("no metric is {} and adds up across nodes; `coppice info` shows their scopes",
                    name_of(scope)));
  }
  return labels;
}

}  // namespace coppice
