#include "coppice/model/builder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"

namespace coppice {
namespace {

void check_length(std::string_view name) {
  if (name.size() > kMaxNameLength) {
    throw InputError(fmt::format("the name {} is longer than the limit of {} bytes",
                                 in_quotes(name), kMaxNameLength));
  }
}

void resize_rows(Measurements& section, std::size_t rows) {
  section.node.resize(rows);
  section.profile.resize(rows);
  for (Column& axis : section.axes) {
    axis.resize(rows);
  }
  for (MetricColumn& column : section.metrics) {
    column.values.resize(rows);
  }
}

void resize_rows(Table& table, std::size_t rows) {
  table.rows = rows;
  for (TableColumn& column : table.columns) {
    column.values.resize(rows);
  }
}

/// Puts the values of `tail` in the rows from `first_row` on.
void put_from(Column& column, std::size_t first_row, const Column& tail) {
  column.resize(first_row);
  append(column, tail);
}

/// A metric that comes in two types becomes one column of doubles, so that its values combine.
void add_values(std::vector<MetricColumn>& columns, const Metric& metric, Column values) {
  const auto known = std::find_if(columns.begin(), columns.end(), [&](const MetricColumn& column) {
    return column.metric == metric;
  });
  if (known == columns.end()) {
    columns.push_back({.metric = metric, .values = std::move(values)});
    return;
  }
  Buffer<double> reals = known->values.reals();
  for (std::size_t index = 0; index < values.count(); ++index) {
    reals[values.row_of(index)] = values.cells()[index].as_real(values.type());
  }
  known->values = Column::of_reals(reals);
}

}  // namespace

EnsembleBuilder::EnsembleBuilder() { tree(kUnattributed).add(kNone, Frame{}); }

MetricId EnsembleBuilder::metric(const Metric& metric, Type type) {
  const auto known = metric_ids_.find({metric, type});
  if (known != metric_ids_.end()) {
    return known->second;
  }
  for (const std::string& text : {metric.name, metric.alias, metric.unit}) {
    check_length(text);
  }
  const auto id = static_cast<MetricId>(part_.perf().metrics.size());
  for (Measurements& section : part_.sections) {
    section.metrics.push_back({.metric = metric, .values = Column(type)});
  }
  metric_ids_[{metric, type}] = id;
  return id;
}

MetricId EnsembleBuilder::scratch_metric(const Metric& metric, Type type) {
  // An alias that no file can give keeps it from a lasting metric of the same name.
  Metric marked = metric;
  marked.alias += '\0';
  const std::size_t known = metric_ids_.size();
  const MetricId id = this->metric(marked, type);
  if (metric_ids_.size() > known) {
    scratch_metrics_.push_back(id);
  }
  return id;
}

KeyId EnsembleBuilder::key(std::string_view name) {
  check_length(name);
  const KeyId id = keys_.intern(name);
  if (id == part_.metadata.columns.size()) {
    part_.metadata.columns.push_back({{.name = std::string(name)}, Column(Type::text)});
  }
  return id;
}

void EnsembleBuilder::expect_path(std::string_view path) const {
  part_.origins.at("path").dictionary().prefetch(path);
}

Row EnsembleBuilder::add_row(Section section, NodeId node, const Position& position) {
  Measurements& rows = part_.sections[section];
  Progress& progress = progress_[section];
  const auto row = static_cast<Row>(rows.rows());
  if (row == kNone - 1) {
    throw Error("one rank has reached its limit of 4,294,967,294 rows; run with more ranks");
  }
  if (node >= progress.visits.size()) {
    progress.visits.resize(rows.tree.size());
  }
  Visit& visit = progress.visits[node];
  progress.may_repeat |= visit.profile == profiles_started_ && position <= visit.position;
  visit = {profiles_started_, position};

  rows.node.push_back(node);
  rows.profile.push_back(static_cast<ProfileId>(profiles()));
  for (std::size_t axis = 0; axis < position.on.size(); ++axis) {
    if (position.on[axis] != Position::kAbsent) {
      rows.axes[axis].put(row, Cell::of_integer(position.on[axis]));
    }
  }
  return row;
}

void EnsembleBuilder::move_values(MetricId from, MetricId to) {
  for (Measurements& section : part_.sections) {
    Column& source = section.metrics[from].values;
    for (std::size_t index = 0; index < source.count(); ++index) {
      section.metrics[to].values.put(source.row_of(index), source.cells()[index]);
    }
    source.resize(0);
  }
}

void EnsembleBuilder::combine_repeated_rows(Section section) {
  Measurements& all = part_.sections[section];
  const std::size_t first = progress_[section].first_row;
  const std::size_t last = all.rows();
  const auto from_first = [first](const auto& ids) {
    return Buffer<std::uint32_t>(ids.begin() + static_cast<std::ptrdiff_t>(first), ids.end());
  };

  Measurements tail{.node = from_first(all.node), .profile = from_first(all.profile)};
  for (std::size_t axis = 0; axis < tail.axes.size(); ++axis) {
    tail.axes[axis] = slice(all.axes[axis], first, last);
  }
  for (MetricColumn& column : all.metrics) {
    if (column.values.size() > first && !column.values.cells_in(first, last).empty()) {
      add_values(tail.metrics, column.metric, slice(column.values, first, last));
      column.values.resize(first);
    }
  }
  combine_repeats(tail, [&](const MetricColumn& column, const Runs& runs) {
    return combine_by_rule(tail, column, runs);
  });

  resize_rows(all, first);
  all.node.insert(all.node.end(), tail.node.begin(), tail.node.end());
  all.profile.insert(all.profile.end(), tail.profile.begin(), tail.profile.end());
  for (std::size_t axis = 0; axis < tail.axes.size(); ++axis) {
    append(all.axes[axis], tail.axes[axis]);
  }
  for (const MetricColumn& column : tail.metrics) {
    if (!column.metric.alias.ends_with('\0')) {
      const MetricId id = metric(column.metric, column.values.type());
      put_from(all.metrics[id].values, first, column.values);
    }
  }
}

void EnsembleBuilder::finish_profile(const Origin& origin) {
  for (const Section section : {kPerf, kUnattributed, kTimeseries}) {
    if (progress_[section].may_repeat) {
      combine_repeated_rows(section);
    }
  }
  push_origin(part_.origins, origin);
  start_profile();
}

void EnsembleBuilder::start_profile() {
  ++profiles_started_;
  for (const Section section : {kPerf, kUnattributed, kTimeseries}) {
    progress_[section].first_row = part_.sections[section].rows();
    progress_[section].may_repeat = false;
    for (const MetricId id : scratch_metrics_) {
      columns(section)[id].values.resize(0);
    }
  }
}

void EnsembleBuilder::roll_back(std::size_t profiles) {
  resize_rows(part_.origins, profiles);
  resize_rows(part_.metadata, profiles);
  for (Measurements& section : part_.sections) {
    const auto end = std::lower_bound(section.profile.begin(), section.profile.end(), profiles);
    resize_rows(section, end - section.profile.begin());
  }
  start_profile();
}

void EnsembleBuilder::expect_growth(double factor) {
  const auto grown = [factor](std::size_t count) {
    return static_cast<std::size_t>(static_cast<double>(count) * factor);
  };
  for (Measurements& section : part_.sections) {
    section.node.reserve(grown(section.rows()));
    section.profile.reserve(grown(section.rows()));
    for (MetricColumn& column : section.metrics) {
      column.values.reserve(grown(column.values.count()));
    }
  }
  for (TableColumn& column : part_.metadata.columns) {
    column.values.reserve(grown(column.values.count()));
  }
}

Ensemble EnsembleBuilder::take() && {
  roll_back(profiles());
  return std::move(part_);
}

}  // namespace coppice
