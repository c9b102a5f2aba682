#include "coppice/steps/export.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/model/inclusive.hpp"
#include "coppice/model/lineage.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/steps/samples.hpp"
#include "steps/default_metrics.hpp"
#include "steps/run_size.hpp"
#include "steps/twins.hpp"

namespace coppice {
namespace {

namespace fs = std::filesystem;
using Holds = Exporter::Holds;

/// Collective. Keeps the profile whose name is `wanted`, or ends with it after a slash.
void keep_profile(Workspace& workspace, const std::string& wanted) {
  std::error_code ignored;
  const std::string resolved = fs::weakly_canonical(fs::absolute(wanted, ignored), ignored);
  const Ensemble& ensemble = workspace.ensemble;
  for (const bool is_whole : {true, false}) {
    Mask keep(ensemble.profiles());
    for (Row profile = 0; profile < keep.size(); ++profile) {
      const std::string name = display_name(origin_at(ensemble.origins, profile));
      keep[profile] = (is_whole ? name == resolved : name.ends_with("/" + wanted)) ? 1 : 0;
    }
    const std::uint64_t count = workspace.ranks().sum(std::count(keep.begin(), keep.end(), 1));
    if (count == 1) {
      keep_profiles(workspace, keep);
      return;
    }
    if (!is_whole) {
      throw UsageError(fmt::format(
          "--profile {} names {}; `coppice table --name metadata` shows what they are called",
          in_quotes(wanted), counted(count, "profile")));
    }
  }
}

MetricColumn as_exclusive(const Ensemble& ensemble, MetricColumn column) {
  const Measurements& perf = ensemble.perf();
  if (const MetricColumn* twin = needed_twin(ensemble, column)) {
    column.values = twin->values;
  } else if (column.metric.scope == Scope::inclusive && column.metric.additive) {
    const Buffer<std::uint32_t> lanes = lanes_of(perf);
    column.values =
        exclusive_of(column.values, ancestor_rows({perf.tree, perf.node, lanes}, column.values));
  } else if (column.metric.scope != Scope::exclusive) {
    throw UsageError(fmt::format(
        "stacks need exclusive values, but {} does not add up across nodes; choose a sum or a "
        "mean over ranks with --metric",
        in_quotes(column.label)));
  }
  return column;
}

/// Collective. The mean over all of a profile's ranks, so that stacks add up to a rank's time.
Column mean_with_zeros(const Ensemble& ensemble, const PerProfile& per_profile,
                       const MetricColumn& column) {
  Buffer<double> values = per_profile.values(column, Combine::sum)->reals();
  const Buffer<double> ranks = ranks_with_rows(ensemble);
  for (std::size_t row = 0; row < values.size(); ++row) {
    values[row] /= ranks[per_profile.profile()[row]];
  }
  return Column::of_reals(values);
}

/// Collective. The chosen metrics of all profiles, on rank 0.
Ensemble gathered(Workspace& workspace, const Exporter& exporter, const ExportChoice& choice) {
  const Communicator& ranks = workspace.ranks();
  const Ensemble& ensemble = workspace.ensemble;
  const Measurements& perf = ensemble.perf();
  const bool is_by_row = exporter.holds == Holds::rows && !choice.over_ranks;
  const std::optional<PerProfile> per_profile =
      is_by_row
          ? std::nullopt
          : std::make_optional<PerProfile>(ranks, perf, choice.over_ranks.value_or(Combine::mean));

  Ensemble all{.origins = ranks.gather(ensemble.origins),
               .metadata = ranks.gather(ensemble.metadata)};
  Table rows;
  rows.add({.name = "node"},
           Column::of_ids(Type::node, is_by_row ? perf.node : per_profile->node()));
  rows.add({.name = "profile"},
           Column::of_ids(Type::profile, is_by_row ? perf.profile : per_profile->profile(),
                          ensemble.first_profile));
  for (const Column& axis : perf.axes) {
    rows.add({}, is_by_row ? axis : Column(Type::integer));
  }
  for (const MetricColumn* chosen : exporter.holds_one_tree() && choice.metrics.empty()
                                        ? std::vector{&default_metric(workspace)}
                                        : metrics_named(perf.metrics, choice.metrics)) {
    MetricColumn column =
        exporter.holds == Holds::stacks ? as_exclusive(ensemble, *chosen) : *chosen;
    agree_on_type(ranks, column.values);
    if (exporter.holds == Holds::stacks && per_profile->over_ranks() == Combine::mean) {
      column.values = mean_with_zeros(ensemble, *per_profile, column);
    } else if (!is_by_row) {
      column.values = Column(*per_profile->values(column));
    }
    rows.add({}, std::move(column.values));
    all.perf().metrics.push_back({column.metric, column.label});
  }

  rows = ranks.gather(std::move(rows));
  Measurements& result = all.perf();
  result.tree = perf.tree;
  auto next = rows.columns.begin();
  for (Buffer<std::uint32_t>* ids : {&result.node, &result.profile}) {
    for (const Cell cell : next++->values.cells()) {
      ids->push_back(cell.id());
    }
  }
  for (Column& axis : result.axes) {
    axis = std::move(next++->values);
  }
  for (MetricColumn& column : result.metrics) {
    column.values = std::move(next++->values);
  }
  rearrange(result, Placement::from_order(key_order(result), result.rows()));
  return all;
}

void take_statistic(Export& what, const Statistic& statistic, Holds holds) {
  const Measurements& perf = what.ensemble.perf();
  const auto& [metric, label, values] = perf.metrics[0];
  const Runs offsets = node_offsets(perf.node, perf.tree.size());
  Sample sample;
  double largest = 0;
  Mask has_metric(what.ensemble.profiles());
  for (std::size_t index = 0; index < values.count(); ++index) {
    has_metric[perf.profile[values.row_of(index)]] = 1;
  }
  const auto profiles = static_cast<double>(std::ranges::count(has_metric, 1));
  for (NodeId node = 0; node < perf.tree.size(); ++node) {
    sample.assign(values.cells_in(offsets[node], offsets[node + 1]), values.type());
    what.values.push_back(sample.size() > 0 ? statistic.compute(sample) : NAN);
    if (holds == Holds::stacks && statistic.name == "mean") {
      what.values.back() *= static_cast<double>(sample.size()) / profiles;
    }
    largest = std::isfinite(what.values.back()) ? std::max(largest, what.values.back()) : largest;
  }
  what.title = fmt::format("{}: {} of {}", label, statistic.name,
                           counted(what.ensemble.profiles(), "profile"));
  what.unit = statistic.unit == UnitRule::same ? metric.unit : "";
  if (holds != Holds::stacks) {
    return;
  }
  // A subtraction leaves specks on both sides of zero.
  const double speck = metric.scope == Scope::inclusive ? largest * 1e-12 : 0;
  std::uint64_t unfit = 0;
  for (double& value : what.values) {
    unfit += value < -speck || std::isinf(value) ? 1 : 0;
    value = value > speck && std::isfinite(value) ? value : NAN;
  }
  if (largest == 0) {
    throw UsageError(fmt::format("no node has a value above zero for {}", in_quotes(what.title)));
  }
  if (unfit > 0) {
    log_warning(fmt::format("left out {} whose exclusive value is negative or infinite",
                            counted(unfit, "node")));
  }
}

}  // namespace

Export prepare_export(Workspace& workspace, const Exporter& exporter, const ExportChoice& choice) {
  if (!choice.profile.empty()) {
    keep_profile(workspace, choice.profile);
  }
  Export what{gathered(workspace, exporter, choice), choice.parameters};
  workspace.ranks().on_root([&] {
    if (exporter.holds_one_tree()) {
      take_statistic(what, choice.statistic, exporter.holds);
    }
  });
  return what;
}

}  // namespace coppice
