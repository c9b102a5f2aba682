#include "coppice/steps/edit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "coppice/core/date.hpp"
#include "coppice/core/text.hpp"
#include "coppice/ingest/ingest.hpp"
#include "coppice/model/reshape.hpp"
#include "coppice/steps/rows.hpp"
#include "coppice/steps/samples.hpp"

namespace coppice {
namespace {

/// Lets the tables keep the tree that is about to be replaced.
void bequeath_tree(Workspace& workspace) {
  std::shared_ptr<const CallTree> tree;
  for (NamedTable& named : workspace.tables) {
    if (!named.former_tree) {
      tree = tree ? tree : std::make_shared<const CallTree>(workspace.ensemble.perf().tree);
      named.former_tree = tree;
    }
  }
}

/// Turns the tables' profile ids, which are about to change, into names.
void name_profiles(Workspace& workspace) {
  std::optional<Column> names;
  for (NamedTable& named : workspace.tables) {
    for (TableColumn& column : named.table.columns) {
      if (column.values.type() != Type::profile) {
        continue;
      }
      if (!names) {
        names = workspace.ranks().all_gather(profile_names(workspace.ensemble));
      }
      column.values = gather(*names, ids_of(column.values));
    }
  }
}

/// Drops the columns in which no rank has a value.
template <class Columns>
void drop_empty(const Communicator& ranks, Columns& columns) {
  Mask has_values;
  for (const auto& column : columns) {
    has_values.push_back(column.values.count() > 0 ? 1 : 0);
  }
  ranks.bitwise_or(has_values);
  Columns kept;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    if (has_values[index] != 0) {
      kept.push_back(std::move(columns[index]));
    }
  }
  columns = std::move(kept);
}

void check_name(std::string_view what, const std::string& name) {
  if (name.empty() || name.size() > kMaxNameLength || name.find('\0') != std::string::npos) {
    throw UsageError(
        fmt::format("the name of a {} has 1 to {} bytes, none of them zero", what, kMaxNameLength));
  }
}

Column as_metadata(const Column& values) {
  if (values.type() == Type::text) {
    return values;
  }
  Kind kind = values.type() == Type::real ? Kind::real : Kind::integer;
  kind = values.type() == Type::natural ? Kind::natural : kind;
  kind = values.type() == Type::boolean ? Kind::boolean : kind;
  Column text(Type::text, values.size());
  for (std::size_t index = 0; index < values.count(); ++index) {
    text.put_text(values.row_of(index), values.text_of(values.cells()[index]), kind);
  }
  return text;
}

}  // namespace

Column profile_names(const Ensemble& ensemble) {
  Column names(Type::text);
  for (std::size_t profile = 0; profile < ensemble.profiles(); ++profile) {
    names.push_text(display_name(origin_at(ensemble.origins, profile)));
  }
  return names;
}

void keep_profiles(Workspace& workspace, const Mask& keep) {
  const Communicator& ranks = workspace.ranks();
  Ensemble& ensemble = workspace.ensemble;
  const std::uint64_t kept = ranks.sum(keep.size() - std::count(keep.begin(), keep.end(), 0));
  if (kept == 0) {
    throw UsageError(
        fmt::format("the filter keeps none of the {}, so nothing is written; `coppice info` shows "
                    "their metadata",
                    counted(ensemble.all_profiles, "profile")));
  }
  if (kept == ensemble.all_profiles) {
    return;
  }
  name_profiles(workspace);
  keep_profiles(ensemble, keep, workspace.team.for_each);
  number_profiles(ranks, ensemble);
  drop_empty(ranks, ensemble.metadata.columns);
  for (Measurements& section : ensemble.sections) {
    drop_empty(ranks, section.metrics);
    Mask used = section.tree.with_ancestors(nodes_with_rows(section));
    ranks.bitwise_or(used);
    if (std::find(used.begin(), used.end(), 0) != used.end()) {
      if (&section == &ensemble.perf()) {
        bequeath_tree(workspace);
      }
      move_rows(section, canonical(section.tree, used), workspace.team.for_each);
    }
  }
}

void reshape(Workspace& workspace, Reshaped reshaped) {
  Measurements& perf = workspace.ensemble.perf();
  bequeath_tree(workspace);
  move_rows(perf, std::move(reshaped), workspace.team.for_each);
  drop_empty(workspace.ranks(), perf.metrics);
  for (MetricColumn& column : perf.metrics) {
    agree_on_type(workspace.ranks(), column.values);
  }
}

void replace_ensemble(Workspace& workspace, Ensemble ensemble) {
  name_profiles(workspace);
  workspace.ensemble = std::move(ensemble);
  number_profiles(workspace.ranks(), workspace.ensemble);
  drop_empty_columns(workspace);
}

bool drop_empty_columns(Workspace& workspace) {
  std::vector<MetricColumn>& metrics = workspace.ensemble.perf().metrics;
  const std::size_t before = metrics.size();
  drop_empty(workspace.ranks(), workspace.ensemble.metadata.columns);
  drop_empty(workspace.ranks(), metrics);
  return metrics.size() < before;
}

void add_metrics(Workspace& workspace, std::vector<MetricColumn> added) {
  std::vector<MetricColumn>& metrics = workspace.ensemble.perf().metrics;
  std::set<std::string_view> taken = names_of(metrics);
  for (MetricColumn& column : added) {
    column.label = column.metric.name;
    check_name("metric", column.label);
    if (!taken.insert(column.label).second) {
      throw UsageError(fmt::format(
          "there is a metric {} already, and none is ever overwritten; choose another name",
          in_quotes(column.label)));
    }
    agree_on_type(workspace.ranks(), column.values);
    column.values.resize(workspace.ensemble.perf().rows());
  }
  std::ranges::sort(added, {}, &MetricColumn::label);
  const auto first = metrics.insert(metrics.end(), std::make_move_iterator(added.begin()),
                                    std::make_move_iterator(added.end()));
  std::ranges::inplace_merge(metrics, first, {}, &MetricColumn::label);
}

void add_metric(Workspace& workspace, const Metric& metric, Column values) {
  std::vector<MetricColumn> added;
  added.push_back({.metric = metric, .values = std::move(values)});
  add_metrics(workspace, std::move(added));
}

std::set<std::string_view> names_of(std::span<const MetricColumn> metrics) {
  std::set<std::string_view> names;
  for (const MetricColumn& column : metrics) {
    names.insert({column.label, column.metric.name});
  }
  return names;
}

void set_metadata(Workspace& workspace, const std::string& key, const Column& values) {
  check_name("key", key);
  std::vector<TableColumn>& columns = workspace.ensemble.metadata.columns;
  auto place = std::partition_point(columns.begin(), columns.end(), [&](const TableColumn& other) {
    return other.field.name < key;
  });
  if (place == columns.end() || place->field.name != key) {
    place = columns.insert(place, {.field = {.name = key}});
  }
  place->values = as_metadata(values);
  place->values.resize(workspace.ensemble.profiles());
}

void overlay_metadata(Workspace& workspace, const std::string& key, const Column& values) {
  const Column* old = workspace.ensemble.metadata.find(key);
  if (old == nullptr) {
    set_metadata(workspace, key, values);
    return;
  }
  const Column fresh = as_metadata(values);
  const Buffer<Row> same = identity_order(old->size());
  Buffer<Row> unless_replaced = same;
  for (std::size_t index = 0; index < fresh.count(); ++index) {
    unless_replaced[fresh.row_of(index)] = kNone;
  }
  const std::array pieces{Piece{old, unless_replaced}, Piece{&fresh, same}};
  set_metadata(workspace, key, place(Type::text, pieces, same.size()));
}

std::pair<std::string, Kind> metadata_of(const Setting& setting) {
  using Form = Setting::Form;
  if (!setting.is_single() || setting.text.find('\0') != std::string::npos) {
    throw UsageError(fmt::format("the value of {} must be one text, number, date or flag, not {}",
                                 in_quotes(setting.key), toml_of(setting)));
  }
  if (const auto date = setting.form == Form::date ? parse_date(setting.text) : std::nullopt) {
    return {std::to_string(date->first), Kind::date};
  }
  Kind kind = setting.form == Form::integer ? Kind::integer : Kind::string;
  kind = setting.form == Form::real ? Kind::real : kind;
  return {setting.text, setting.form == Form::boolean ? Kind::boolean : kind};
}

}  // namespace coppice
