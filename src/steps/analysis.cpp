#include "coppice/steps/analysis.hpp"

#include <algorithm>

namespace coppice {
namespace {

/// What one thread has found.
struct Notebook {
  Observed observed;
  std::vector<Rows> tables;
  std::vector<Buffer<Row>> sample;  // For each table, of each row; likewise `metric`.
  std::vector<Buffer<std::uint32_t>> metric;
};

void observe(Observed& observed, const Samples& samples, Row sample, const Column& values,
             const Column& profiles) {
  const std::span<const Cell> cells = samples.cells(values, sample);
  observed.node = samples.node(sample);
  observed.group = samples.group(sample);
  observed.sample.assign(cells, values.type() == Type::boolean ? Type::natural : values.type());
  observed.rows.resize(cells.size());
  observed.profiles.resize(cells.size());
  const std::size_t first = values.count_before(samples.first_row(sample));
  for (std::size_t index = 0; index < cells.size(); ++index) {
    observed.rows[index] = values.row_of(first + index);
    observed.profiles[index] = profiles.cells()[observed.rows[index]].id();
  }
}

}  // namespace

void Findings::gather(const Communicator& ranks) {
  table = ranks.gather(std::move(table));
  for (Buffer<std::uint32_t>* ids : {&node, &group, &metric}) {
    Table part;
    part.add({}, Column::of_ids(Type::natural, *ids));
    *ids = ids_of(ranks.gather(std::move(part)).columns[0].values);
  }
}

Analysis::Analysis(const Options& options, const Workspace& workspace,
                   std::vector<const MetricColumn*> metrics)
    : Analysis(options, workspace, std::move(metrics), grouping_of(options, workspace)) {}

Analysis::Analysis(const Options& options, const Workspace& workspace,
                   std::vector<const MetricColumn*> metrics, Grouping grouping)
    : workspace_(workspace),
      metrics_(std::move(metrics)),
      grouping_(std::move(grouping)),
      samples_(workspace, grouping_, over_ranks_of(options)) {}

std::vector<Findings> Analysis::run(const std::vector<std::vector<Heading>>& tables,
                                    const Visit& visit) const {
  std::vector<Notebook> notebooks(workspace_.team.threads);
  for (Notebook& notebook : notebooks) {
    notebook.tables = std::vector<Rows>(tables.begin(), tables.end());
    notebook.sample.resize(tables.size());
    notebook.metric.resize(tables.size());
  }
  const ColumnView profiles = samples_.profiles();
  for (std::uint32_t metric = 0; metric < metrics_.size(); ++metric) {
    const ColumnView values = samples_.values(*metrics_[metric]);
    const auto visit_range = [&](std::size_t first, std::size_t last, unsigned worker) {
      Notebook& notebook = notebooks[worker];
      notebook.observed.worker = worker;
      notebook.observed.metric = metric;
      for (auto sample = static_cast<Row>(first); sample < last; ++sample) {
        observe(notebook.observed, samples_, sample, *values, *profiles);
        visit(notebook.observed, notebook.tables);
        for (std::size_t table = 0; table < tables.size(); ++table) {
          notebook.sample[table].resize(notebook.tables[table].table().rows, sample);
          notebook.metric[table].resize(notebook.tables[table].table().rows, metric);
        }
      }
    };
    workspace_.ranks().together([&] { samples_.for_ranges(visit_range); });
  }

  std::vector<Findings> findings;
  for (std::size_t table = 0; table < tables.size(); ++table) {
    Table rows = Rows(tables[table]).take();
    Buffer<Row> sample;
    Buffer<std::uint32_t> metric;
    for (Notebook& notebook : notebooks) {
      append(rows, notebook.tables[table].take());
      sample.insert(sample.end(), notebook.sample[table].begin(), notebook.sample[table].end());
      metric.insert(metric.end(), notebook.metric[table].begin(), notebook.metric[table].end());
    }
    findings.push_back(finish(rows, sample, metric, tables[table]));
  }
  return findings;
}

Findings Analysis::finish(const Table& rows, std::span<const Row> sample,
                          std::span<const std::uint32_t> metric,
                          const std::vector<Heading>& headings) const {
  Buffer<Row> order = identity_order(rows.rows);
  sort_rows(order, metric);
  sort_rows(order, sample);
  const Placement sorted = Placement::from_order(order, rows.rows);
  const Buffer<Row> samples = place(sample, sorted);

  Findings findings{.table = place(rows, sorted), .metric = place(metric, sorted)};
  for (const Row index : samples) {
    findings.node.push_back(samples_.node(index));
    findings.group.push_back(samples_.group(index));
  }
  Column labels(Type::text);
  std::string unit = metrics_.empty() ? "" : metrics_[0]->metric.unit;
  for (const MetricColumn* column : metrics_) {
    labels.push_text(column->label);
    unit = column->metric.unit == unit ? unit : "";
  }
  std::vector<TableColumn>& columns = findings.table.columns;
  for (std::size_t index = 0; index < headings.size(); ++index) {
    columns[index].field.unit = headings[index].has_metric_unit ? unit : "";
  }
  columns.insert(columns.begin(), {{.name = "metric"}, gather(labels, findings.metric)});
  findings.table = side_by_side(samples_.keys(samples), std::move(findings.table));
  return findings;
}

Table Analysis::keys_of(std::span<const std::uint32_t> groups) const {
  Table keys = gather(grouping_.keys, groups);
  for (TableColumn& key : keys.columns) {
    key.field = key_field(key.field.name);
  }
  return keys;
}

void Buckets::assign(const Observed& observed, std::span<const std::uint32_t> bucket_of) {
  keys_.resize(observed.profiles.size());
  order_.clear();
  for (Row index = 0; index < keys_.size(); ++index) {
    const std::uint32_t bucket = bucket_of[observed.profiles[index]];
    keys_[index] = bucket == kNone ? 0 : bucket;
    if (bucket != kNone) {
      order_.push_back(index);
    }
  }
  sort_rows(order_, keys_);
  ids_.clear();
  starts_.clear();
  values_.resize(order_.size());
  profiles_.resize(order_.size());
  for (Row at = 0; at < order_.size(); ++at) {
    const Row index = order_[at];
    if (at == 0 || keys_[index] != ids_.back()) {
      ids_.push_back(keys_[index]);
      starts_.push_back(at);
    }
    values_[at] = observed.sample.values()[index];
    profiles_[at] = observed.profiles[index];
  }
  starts_.push_back(static_cast<Row>(order_.size()));
}

Buffer<std::uint32_t> for_all_profiles(const Communicator& ranks,
                                       std::span<const std::uint32_t> ids) {
  return ids_of(ranks.all_gather(Column::of_ids(Type::natural, ids)));
}

}  // namespace coppice
