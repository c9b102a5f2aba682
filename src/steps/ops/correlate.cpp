#include "coppice/stats/correlation.hpp"
#include "coppice/steps/analysis.hpp"
#include "coppice/steps/key_numbers.hpp"
#include "coppice/steps/op.hpp"

namespace coppice {
namespace {

/// The second side of each pair.
struct Partner {
  std::string name;
  bool is_key = false;
  Buffer<double> values;  ///< Of each profile for a key, else of each row of the samples.
};

Partner partner_of(const Options& options, const Workspace& workspace, const Samples& samples) {
  if (options.has("key")) {
    const std::string key = options.text("key");
    return {key, true, options.blaming("key", [&] { return key_numbers(workspace, key); })};
  }
  const MetricColumn* metric = options.blaming("with", [&] {
    return &metric_named(workspace.ensemble.perf().metrics, options.text("with"));
  });
  return {metric->label, false, samples.values(*metric)->reals()};
}

/// One for each thread.
class Correlator {
 public:
  void add(Rows& rows, const Observed& observed, const Partner& partner) {
    first_.clear();
    second_.clear();
    const Buffer<Row>& places = partner.is_key ? observed.profiles : observed.rows;
    for (std::size_t index = 0; index < places.size(); ++index) {
      if (const double other = partner.values[places[index]]; !std::isnan(other)) {
        first_.push_back(observed.sample.values()[index]);
        second_.push_back(other);
      }
    }
    const Ranking first = ranking_of(first_);
    const Ranking second = ranking_of(second_);
    const Correlation r = pearson(first_, second_);
    const Correlation rho = spearman(first, second);
    const Correlation tau = kendall(first, second);
    rows.add({partner.name, first_.size(), r.coefficient, r.p, rho.coefficient, rho.p,
              tau.coefficient, tau.p});
  }

 private:
  Ranking ranking_of(std::span<const double> values) {
    sample_.assign(values);
    return Ranking(sample_);
  }

  Buffer<double> first_, second_;
  Sample sample_;
};

Work prepare(const Options& options) {
  over_ranks_of(options);
  options.one_of({"with", "key"});
  return [options](Workspace& workspace) {
    const Analysis analysis(options, workspace, metrics_of(options, workspace));
    const Partner partner = partner_of(options, workspace, analysis.samples());
    const std::vector<Heading> headings{{"with", Type::text}, whole("n"),       {"pearson_r"},
                                        {"pearson_p"},        {"spearman_rho"}, {"spearman_p"},
                                        {"kendall_tau"},      {"kendall_p"}};
    std::vector<Correlator> correlators(workspace.team.threads);
    std::vector<Findings> found =
        analysis.run({headings}, [&](Observed& observed, std::span<Rows> tables) {
          correlators[observed.worker].add(tables[0], observed, partner);
        });
    workspace.set_table(options.text("name"), std::move(found[0].table));
  };
}

}  // namespace

Op correlate_op() {
  return {
      .name = "correlate",
      .summary = "how metrics vary with another metric or a metadata key, at each node",
      .effect = Op::Effect::table,
      .options = {kMetricsOption,
                  {"with", Option::Form::text, "", "the other metric"},
                  {"key", Option::Form::text, "", "or a metadata key that is a number or a date"},
                  kByOption,
                  kOverRanksOption},
      .details =
          "Pairs the values of each profile that has both. Writes node, the group's keys, metric, "
          "with, n, pearson_r, pearson_p, spearman_rho, spearman_p, kendall_tau and kendall_p.",
      .example = R"(metrics = ["Total time"]
key = "jobsize")",
      .prepare = prepare,
  };
}

}  // namespace coppice
