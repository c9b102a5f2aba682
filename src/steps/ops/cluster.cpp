#include "coppice/stats/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/steps/analysis.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/statistics.hpp"

namespace coppice {
namespace {

constexpr std::uint64_t kMostCells = 250'000'000;

enum class Scale : std::uint8_t { relative, standard, none };

struct Request {
  bool of_profiles;
  Scale scale;
  ClusterOptions options;
  std::vector<Statistic> statistics;
};

/// The finite values of all matrices, on rank 0. A column is a metric with a part: for profiles a
/// node, and for nodes a statistic.
struct Cells {
  Buffer<std::uint32_t> group, metric, item, part;
  Buffer<double> value;
};

void check_size(std::uint64_t cells) {
  if (cells > kMostCells) {
    throw UsageError(
        fmt::format("there are {} values to cluster, and the limit is {}; name fewer "
                    "metrics, or keep fewer nodes",
                    cells, kMostCells));
  }
}

Cells cells_of(const Workspace& workspace, const Analysis& analysis, const Request& request) {
  const auto visit = [&](Observed& observed, std::span<Rows> tables) {
    Sample& sample = observed.sample;
    const std::size_t count = request.of_profiles ? sample.size() : request.statistics.size();
    for (std::uint32_t index = 0; index < count && sample.size() > 0; ++index) {
      const double value =
          request.of_profiles ? sample.values()[index] : request.statistics[index].compute(sample);
      if (std::isfinite(value)) {
        tables[0].add({request.of_profiles ? observed.profiles[index] : index, value});
      }
    }
  };
  Findings found = std::move(analysis.run({{whole("index"), {"value"}}}, visit)[0]);
  check_size(workspace.ranks().sum(found.table.rows));
  found.table.columns.erase(found.table.columns.begin(), found.table.columns.end() - 2);
  found.gather(workspace.ranks());
  Cells cells{std::move(found.group), std::move(found.metric), ids_of(found.table.at("index")),
              std::move(found.node), found.table.at("value").reals()};
  if (!request.of_profiles) {
    cells.item.swap(cells.part);
  }
  return cells;
}

/// One group's items and their values, row after row; NaN where there is none.
struct Matrix {
  /// `rows` are the group's cells, sorted by metric and part. `places` is scratch, all kNone.
  Matrix(const Cells& cells, std::span<const Row> rows, Buffer<Row>& places) {
    const auto starts_column = [&](Row row, Row before) {
      return cells.metric[row] != cells.metric[before] || cells.part[row] != cells.part[before];
    };
    for (const Row row : rows) {
      if (columns.empty() || starts_column(row, columns.back())) {
        columns.push_back(row);
      }
      if (std::exchange(places[cells.item[row]], 0) == kNone) {
        items.push_back(cells.item[row]);
      }
    }
    check_size(items.size() * columns.size());
    std::sort(items.begin(), items.end());
    for (Row place = 0; place < items.size(); ++place) {
      places[items[place]] = place;
    }
    values.assign(items.size() * columns.size(), NAN);
    std::size_t column = 0;
    for (const Row row : rows) {
      column += starts_column(row, columns[column]) ? 1 : 0;
      values[places[cells.item[row]] * columns.size() + column] = cells.value[row];
    }
    for (const std::uint32_t item : items) {
      places[item] = kNone;
    }
  }

  Buffer<std::uint32_t> items;
  Buffer<Row> columns;  ///< The first cell of each.
  Buffer<double> values;
};

/// The matrix on the scale that distances are taken on, with gaps filled by the column's mean.
Buffer<double> points_of(const Matrix& matrix, Scale scale) {
  const std::size_t width = matrix.columns.size();
  Buffer<double> points = matrix.values;
  const auto for_values = [&](const auto& take) {
    for (std::size_t start = 0; start < points.size(); start += width) {
      for (std::size_t column = 0; column < width; ++column) {
        if (!std::isnan(points[start + column])) {
          take(points[start + column], column);
        }
      }
    }
  };
  std::vector<double> counts(width);
  std::vector<double> sizes(width);
  Mask is_positive(width, 1);
  for_values([&](double value, std::size_t column) {
    counts[column] += 1;
    sizes[column] += std::abs(value);
    is_positive[column] &= value > 0 ? 1 : 0;
  });
  std::vector<double> means(width);
  for_values([&](double& value, std::size_t column) {
    if (scale == Scale::relative && sizes[column] > 0) {
      value = is_positive[column] != 0 ? std::log(value) : value / sizes[column] * counts[column];
    }
    means[column] += value / counts[column];
  });
  for (std::size_t at = 0; at < points.size(); ++at) {
    points[at] = std::isnan(points[at]) ? means[at % width] : points[at];
  }
  if (scale == Scale::standard) {
    standardize(points, width);
  }
  return points;
}

/// The three tables, a group at a time.
class Report {
 public:
  Report(const Analysis& analysis, const Request& request)
      : analysis_(analysis),
        request_(request),
        centres_(
            {request.of_profiles ? Heading{"node", Type::node} : Heading{"function", Type::text},
             {"metric", Type::text},
             whole("cluster"),
             whole("n"),
             {"mean"}}) {}

  void add(const Cells& cells, const Matrix& matrix) {
    const std::size_t width = matrix.columns.size();
    const Clustering found = k_means(points_of(matrix, request_.scale), width, request_.options);
    const std::size_t clusters = found.sizes.size();
    std::vector<double> sums(clusters * width);
    std::vector<std::uint64_t> counts(sums.size());
    for (std::size_t item = 0; item < matrix.items.size(); ++item) {
      const std::uint32_t label = found.labels[item];
      std::size_t present = 0;
      for (std::size_t column = 0; column < width && label != kNone; ++column) {
        if (const double value = matrix.values[item * width + column]; !std::isnan(value)) {
          sums[label * width + column] += value;
          ++counts[label * width + column];
          ++present;
        }
      }
      items_.push_back(matrix.items[item]);
      members_.add({only_if(label != kNone, label), present});
    }
    for (std::size_t cluster = 0; cluster < clusters; ++cluster) {
      summary_.add({cluster, found.sizes[cluster], clusters, found.silhouette, found.inertia});
      for (std::size_t column = 0; column < width; ++column) {
        const Row cell = matrix.columns[column];
        const std::size_t at = cluster * width + column;
        centres_.add({request_.of_profiles ? Datum(cells.part[cell])
                                           : Datum(request_.statistics[cells.part[cell]].name),
                      analysis_.metrics()[cells.metric[cell]]->label, cluster, counts[at],
                      sums[at] / static_cast<double>(counts[at])});
      }
    }
    const std::uint32_t group = cells.group[matrix.columns[0]];
    member_groups_.resize(members_.table().rows, group);
    summary_groups_.resize(summary_.table().rows, group);
    centre_groups_.resize(centres_.table().rows, group);
  }

  void write(Workspace& workspace, const std::string& name) {
    const Type type = request_.of_profiles ? Type::profile : Type::node;
    Table members = side_by_side(analysis_.keys_of(member_groups_), members_.take());
    members.columns.insert(members.columns.begin(),
                           {{.name = std::string(name_of(type))}, Column::of_ids(type, items_)});
    Table centres = side_by_side(analysis_.keys_of(centre_groups_), centres_.take());
    const auto part = centres.columns.begin() + std::ssize(analysis_.grouping().keys.columns);
    std::rotate(centres.columns.begin(), part, part + 1);
    workspace.set_table(name, std::move(members));
    workspace.set_table(name + "_centres", std::move(centres));
    workspace.set_table(name + "_summary",
                        side_by_side(analysis_.keys_of(summary_groups_), summary_.take()));
  }

 private:
  const Analysis& analysis_;
  const Request& request_;
  Rows members_{{whole("cluster"), whole("n")}};
  Rows summary_{{whole("cluster"), whole("size"), whole("k"), {"silhouette"}, {"inertia"}}};
  Rows centres_;
  Buffer<std::uint32_t> items_, member_groups_, summary_groups_, centre_groups_;
};

void cluster_groups(const Cells& cells, std::size_t items, Report& report) {
  Buffer<Row> order = identity_order(cells.value.size());
  for (const Buffer<std::uint32_t>* keys : {&cells.part, &cells.metric, &cells.group}) {
    sort_rows(order, *keys);
  }
  Buffer<Row> places(items, kNone);
  for (auto first = order.begin(); first != order.end();) {
    const auto last = std::find_if(
        first, order.end(), [&](Row row) { return cells.group[row] != cells.group[*first]; });
    report.add(cells, Matrix(cells, {first, last}, places));
    first = last;
  }
}

Work prepare(const Options& options) {
  over_ranks_of(options);
  Request request{options.choice("of", {"profiles", "nodes"}) == 0,
                  static_cast<Scale>(options.choice("scale", {"relative", "standard", "none"})),
                  {.clusters = static_cast<std::size_t>(
                       options.has("k") ? options.integer("k", 1, kMaxClusters) : 0),
                   .seed = static_cast<std::uint64_t>(options.integer("seed", 0, INT64_MAX))},
                  statistics_of(options)};
  if (request.of_profiles && options.has("functions")) {
    options.fail("functions", "'functions' goes only with of = \"nodes\"");
  }
  return [options, request = std::move(request)](Workspace& workspace) {
    const Analysis analysis(options, workspace, main_metrics_of(options, workspace));
    const Cells cells = cells_of(workspace, analysis, request);
    const Ensemble& ensemble = workspace.ensemble;
    Report report(analysis, request);
    workspace.ranks().on_root([&] {
      cluster_groups(
          cells, request.of_profiles ? ensemble.all_profiles : ensemble.perf().tree.size(), report);
    });
    report.write(workspace, options.text("name"));
  };
}

}  // namespace

Op cluster_op() {
  return {
      .name = "cluster",
      .summary = "sort profiles or nodes into groups that behave alike, by k-means",
      .effect = Op::Effect::table,
      .options = {{"of", Option::Form::text, "profiles",
                   "profiles, by their values at all nodes; or nodes, by their statistics"},
                  kMainMetricsOption,
                  {"functions", Option::Form::texts, "mean", "the statistics that describe a node"},
                  {"k", Option::Form::integer, "",
                   "the number of clusters; else the best from 2 to 10"},
                  {"scale", Option::Form::text, "relative",
                   "relative: equal ratios are equal distances; standard: each column has "
                   "deviation 1; or none"},
                  {"seed", Option::Form::integer, "0", "the same seed gives the same clusters"},
                  kByOption,
                  kOverRanksOption},
      .details =
          "Writes profile or node, the group's keys, cluster (from 0) and n, the number of values "
          "that it has; one that it lacks is taken to be the mean of the others'. <name>_summary "
          "has the group's keys, cluster, size, and the k, silhouette and inertia of the whole "
          "clustering. <name>_centres has node or function, the group's keys, metric, cluster, n "
          "and mean. Rank 0 does the clustering, of up to 250 million values.",
      .example = R"(of = "nodes"
metrics = ["Total time"]
functions = ["mean", "cv"])",
      .prepare = prepare,
      .more_tables = {"_summary", "_centres"},
  };
}

}  // namespace coppice
