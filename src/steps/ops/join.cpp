#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "coppice/core/text.hpp"
#include "coppice/steps/common_options.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/statistics.hpp"

namespace coppice {
namespace {

void check_keys(const Options& options, const Workspace& workspace, const char* option) {
  for (const std::string& key : options.texts(option)) {
    const Column& column = options.blaming(
        option, [&]() -> const Column& { return metadata_named(workspace.ensemble, key); });
    if (const std::uint64_t lacking = workspace.ranks().sum(column.size() - column.count())) {
      options.fail(option,
                   fmt::format("the key {} is missing in {}; set it, or filter them out first",
                               in_quotes(key), counted(lacking, "profile")));
    }
  }
}

void refuse_repeats(const Options& options, const Workspace& workspace, const Grouping& cells) {
  std::vector<std::uint64_t> profiles(cells.size());
  for (const std::uint32_t cell : cells.group_of) {
    ++profiles[cell];
  }
  workspace.ranks().sum(profiles);
  const auto repeated =
      std::find_if(profiles.begin(), profiles.end(), [](auto count) { return count > 1; });
  if (repeated == profiles.end()) {
    return;
  }
  std::vector<std::string> values;
  for (const auto& [field, column] : cells.keys.columns) {
    const Cell value = *column.at(repeated - profiles.begin());
    values.push_back(printable(field.name) + " = " + in_quotes(column.text_of(value)));
  }
  options.fail("", fmt::format("{} profiles have {}; say how they become one value, as with "
                               "reduce = \"mean\", or add a key that tells them apart to 'on'",
                               *repeated, fmt::join(values, " and ")));
}

Table join(const Options& options, const Workspace& workspace, const Statistic& statistic,
           Combine over_ranks) {
  check_keys(options, workspace, "by");
  check_keys(options, workspace, "on");
  std::vector<std::string> keys = options.texts("on");
  keys.push_back(options.text("by"));
  const Grouping cells = group_profiles(workspace, keys);
  if (!options.has("reduce")) {
    refuse_repeats(options, workspace, cells);
  }
  const std::span<const TableColumn> cell_keys = cells.keys.columns;
  const Grouping lines = group_rows({}, cells.size(), cell_keys.first(cell_keys.size() - 1));
  const Grouping headers = group_rows({}, cells.size(), cell_keys.last(1));
  const std::vector<const MetricColumn*> metrics = metrics_of(options, workspace);
  check_width(headers.size() * metrics.size());

  const Samples samples(workspace, cells, over_ranks);
  Buffer<Row> firsts;
  Buffer<Row> row_of(samples.size());
  for (Row sample = 0; sample < samples.size(); ++sample) {
    if (sample == 0 || samples.node(sample) != samples.node(sample - 1) ||
        lines.group_of[samples.group(sample)] != lines.group_of[samples.group(sample - 1)]) {
      firsts.push_back(sample);
    }
    row_of[sample] = static_cast<Row>(firsts.size() - 1);
  }

  Table table = samples.keys(firsts);
  table.columns.pop_back();
  const std::size_t first_value = table.columns.size();
  table.columns.resize(first_value + headers.size() * metrics.size());
  const Column& header_values = headers.keys.columns[0].values;
  for (std::size_t metric = 0; metric < metrics.size(); ++metric) {
    const Column values = std::move(
        compute_statistics(workspace, samples, *metrics[metric], {&statistic, 1})[0].values);
    const auto column_of = [&](std::size_t header) -> TableColumn& {
      return table.columns[first_value + header * metrics.size() + metric];
    };
    for (std::size_t header = 0; header < headers.size(); ++header) {
      column_of(header) = {field_of(*metrics[metric]), Column(values.type(), table.rows)};
      column_of(header).field.name.insert(0,
                                          header_values.text_of(*header_values.at(header)) + "|");
    }
    for (std::size_t index = 0; index < values.count(); ++index) {
      const Row sample = values.row_of(index);
      column_of(headers.group_of[samples.group(sample)])
          .values.put(row_of[sample], values.cells()[index]);
    }
  }
  return table;
}

Work prepare(const Options& options) {
  const std::vector<std::string> on = options.texts("on");
  if (std::find(on.begin(), on.end(), options.text("by")) != on.end()) {
    options.fail("on", "'by' and 'on' must name different keys");
  }
  // The least of a single value is that value, exactly.
  return
      [options, statistic = options.has("reduce") ? reduction_of(options) : find_statistic("min"),
       over_ranks = over_ranks_of(options)](Workspace& workspace) {
        workspace.set_table(options.text("name"), join(options, workspace, statistic, over_ranks));
      };
}

}  // namespace

Op join_op() {
  return {
      .name = "join",
      .summary = "set groups of profiles side by side, in columns <group>|<metric>",
      .effect = Op::Effect::table,
      .options = {{"by", Option::Form::text, Option::kRequired,
                   "the key whose values head the columns"},
                  {"on", Option::Form::texts, "",
                   "the keys whose values make the rows under each node"},
                  kMetricsOption,
                  {"reduce", Option::Form::text, "",
                   "how repeated runs become one: mean, median, min, max or sum"},
                  kOverRanksOption},
      .details =
          "An outer join: a row exists if any group has it. Every profile needs the keys; the "
          "metadata of an [[input]] can supply them. Without 'reduce', repeats are an error. For "
          "only the nodes that all have, put intersect first.",
      .example = R"(by = "compiler"
on = "problem_size"
metrics = ["Total time"]
reduce = "mean")",
      .prepare = prepare,
  };
}

}  // namespace coppice
