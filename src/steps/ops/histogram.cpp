#include "coppice/stats/histogram.hpp"

#include <cfloat>

#include "coppice/steps/analysis.hpp"
#include "coppice/steps/op.hpp"

namespace coppice {
namespace {

using Edges = std::function<std::vector<double>(Sample&)>;

Edges edges_of(const Options& options) {
  if (options.has("bins") || options.has("width")) {
    options.one_of({"bins", "width", "rule"});
  }
  if (options.has("bins")) {
    return [bins = options.integer("bins", 1, kMaxBins)](Sample& sample) {
      return edges_by_count(sample, bins);
    };
  }
  if (options.has("width")) {
    return [width = options.number("width", DBL_MIN, DBL_MAX)](Sample& sample) {
      return edges_by_width(sample, width);
    };
  }
  const auto rule = static_cast<BinRule>(options.choice("rule", kBinRuleNames));
  return [rule](Sample& sample) { return edges_by_rule(sample, rule); };
}

void add_bins(Rows& rows, Sample& sample, const std::vector<double>& edges) {
  const std::vector<std::uint64_t> counts = bin_counts(sample, edges);
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    rows.add({sample.size(), bin, edges[bin], edges[bin + 1], counts[bin]});
  }
  if (counts.empty()) {
    rows.add({sample.size(), std::nullopt, std::nullopt, std::nullopt, std::nullopt});
  }
}

Work prepare(const Options& options) {
  over_ranks_of(options);
  return [options, edges = edges_of(options)](Workspace& workspace) {
    const Analysis analysis(options, workspace, metrics_of(options, workspace));
    std::vector<Findings> found = analysis.run(
        {{whole("n"), whole("bin"), measured("low"), measured("high"), whole("count")}},
        [&](Observed& observed, std::span<Rows> tables) {
          add_bins(tables[0], observed.sample, edges(observed.sample));
        });
    workspace.set_table(options.text("name"), std::move(found[0].table));
  };
}

}  // namespace

Op histogram_op() {
  return {
      .name = "histogram",
      .summary = "how the values at each node are distributed over the profiles",
      .effect = Op::Effect::table,
      .options = {kMetricsOption,
                  {"bins", Option::Form::integer, "", "the number of bins"},
                  {"width", Option::Form::number, "",
                   "or their width; edges are its multiples, so all nodes and groups share them"},
                  {"rule", Option::Form::text, "auto",
                   "or a rule: auto, fd, scott, sturges, doane, rice or sqrt"},
                  kByOption,
                  kOverRanksOption},
      .details =
          "Writes a row for each bin: node, the group's keys, metric, n, bin (from 0), its edges "
          "low and high, and count.",
      .example = R"(metrics = ["Total time"]
bins = 20)",
      .prepare = prepare,
  };
}

}  // namespace coppice
