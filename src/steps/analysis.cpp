#include "coppice/steps/analysis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "coppice/core/date.hpp"
#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"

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

std::optional<double> date_in(std::string_view text) {
  const std::optional<Period> date = parse_date(trimmed(text));
  return date ? std::optional(static_cast<double>(date->first)) : std::nullopt;
}

/// `20240131` and `20240131101500` as dates.
std::optional<double> compact_date_in(std::string_view text) {
  if (text.size() != 8 && text.size() != 14) {
    return std::nullopt;
  }
  return date_in(
      fmt::format("{}T{}", text.substr(0, 8), text.size() == 8 ? "000000" : text.substr(8)));
}

/// The number of each entry of a key's dictionary; NaN if it has none.
std::vector<double> numbers_of_entries(const Column& key) {
  const Dictionary& entries = key.dictionary();
  std::vector<double> numbers(entries.size(), NAN);
  Mask is_used(entries.size());
  for (const Cell cell : key.cells()) {
    is_used[cell.id()] = 1;
  }
  bool has_dates = false;
  for (Code code = 0; code < entries.size(); ++code) {
    if (is_used[code] != 0) {
      const std::optional<double> number = parse_real(trimmed(entries.text(code)));
      numbers[code] = number ? *number : date_in(entries.text(code)).value_or(NAN);
      has_dates |= entries.kind(code) == Kind::date || (!number && !std::isnan(numbers[code]));
    }
  }
  // Among dates, digits that spell one are not seconds.
  for (Code code = 0; code < entries.size(); ++code) {
    if (has_dates && entries.kind(code) != Kind::date) {
      numbers[code] = compact_date_in(entries.text(code)).value_or(numbers[code]);
    }
    numbers[code] = std::isfinite(numbers[code]) ? numbers[code] : NAN;
  }
  return numbers;
}

std::vector<std::string> names_in(const std::vector<std::string>& texts,
                                  const std::function<bool(std::string_view)>& is_name) {
  std::vector<std::string> names;
  for (std::string_view rest : texts) {
    while (!rest.empty()) {
      const bool is_whole = is_name(rest);
      const std::string_view name = is_whole ? rest : rest.substr(0, rest.find(','));
      names.emplace_back(is_whole ? name : trimmed(name));
      rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    }
  }
  return names;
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
    : Analysis(options, workspace, std::move(metrics), groups_in(options, workspace)) {}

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

Buffer<double> key_numbers(const Workspace& workspace, std::string_view key) {
  const Column column = workspace.ranks().all_gather(metadata_named(workspace.ensemble, key));
  const std::vector<double> of_entry = numbers_of_entries(column);
  Buffer<double> numbers(column.size(), NAN);
  std::size_t usable = 0;
  std::string example;
  for (std::size_t index = 0; index < column.count(); ++index) {
    const Cell cell = column.cells()[index];
    numbers[column.row_of(index)] = of_entry[cell.id()];
    if (!std::isnan(of_entry[cell.id()])) {
      ++usable;
    } else if (example.empty()) {
      const std::string text = column.text_of(cell);
      example =
          "; " + (looks_like_date(text) ? why_not_a_date(text) : "one has " + in_quotes(text));
    }
  }
  if (usable == 0) {
    throw UsageError(
        fmt::format("the key {} is a number or a date in no profile{}", in_quotes(key), example));
  }
  if (usable < numbers.size() && workspace.ranks().is_root()) {
    log_warning(fmt::format("left out {} without a number or a date as {}{}",
                            counted(numbers.size() - usable, "profile"), in_quotes(key), example));
  }
  return numbers;
}

KeyPoints::KeyPoints(const Options& options, std::string_view option, const Workspace& workspace)
    : point_of(workspace.ensemble.all_profiles, kNone) {
  for (const std::string& key : options.texts(option)) {
    numbers.push_back(options.blaming(option, [&] { return key_numbers(workspace, key); }));
  }
  Buffer<ProfileId> order = identity_order(point_of.size());
  for (const Buffer<double>& key : numbers) {
    std::erase_if(order, [&](ProfileId profile) { return std::isnan(key[profile]); });
  }
  const auto is_before = [&](ProfileId left, ProfileId right) {
    for (const Buffer<double>& key : numbers) {
      if (key[left] != key[right]) {
        return key[left] < key[right];
      }
    }
    return false;
  };
  std::sort(order.begin(), order.end(), is_before);
  std::uint32_t point = 0;
  for (std::size_t at = 0; at < order.size(); ++at) {
    point += at > 0 && is_before(order[at - 1], order[at]) ? 1 : 0;
    point_of[order[at]] = point;
  }
}

std::vector<const MetricColumn*> metrics_in(const Options& options, std::string_view option,
                                            const Workspace& workspace) {
  const std::vector<MetricColumn>& metrics = workspace.ensemble.perf().metrics;
  return options.blaming(option, [&] {
    const std::vector<std::string> names =
        names_in(options.texts(option),
                 [&](std::string_view name) { return find_metric(metrics, name) != nullptr; });
    return names.empty() ? std::vector<const MetricColumn*>() : metrics_named(metrics, names);
  });
}

Grouping groups_in(const Options& options, const Workspace& workspace) {
  const std::vector<std::string> keys = names_in(options.texts("by"), [&](std::string_view key) {
    return workspace.ensemble.metadata.find(key) != nullptr;
  });
  return options.blaming("by", [&] { return group_profiles(workspace, keys); });
}

std::vector<const MetricColumn*> main_metrics_of(const Options& options,
                                                 const Workspace& workspace) {
  const std::vector<const MetricColumn*> named = metrics_in(options, "metrics", workspace);
  return named.empty() ? std::vector{&main_metric(workspace.ensemble.perf().metrics)} : named;
}

}  // namespace coppice
