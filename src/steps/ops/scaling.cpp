#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/text.hpp"
#include "coppice/stats/two_sample.hpp"
#include "coppice/steps/analysis.hpp"
#include "coppice/steps/key_numbers.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/verdict.hpp"

namespace coppice {
namespace {

struct Study {
  std::string key;
  bool is_strong;
  KeyPoints points;
  std::vector<bool> is_rate;  ///< For each metric: whether it grows as the run gets faster.
};

/// One for each thread.
class Scaler {
 public:
  void add(Rows& rows, const Observed& observed, const Study& study) {
    buckets_.assign(observed, study.points.point_of);
    const auto scale_at = [&](std::size_t point) {
      return study.points.numbers[0][buckets_.profiles(point)[0]];
    };
    for (std::size_t point = 0; point < buckets_.size(); ++point) {
      if (point == 0) {
        base_.assign(buckets_.values(0));
      }
      here_.assign(buckets_.values(point));
      const bool is_rate = study.is_rate[observed.metric];
      const Ratio speedup =
          is_rate ? ratio_of_means(here_, base_, 0.95) : ratio_of_means(base_, here_, 0.95);
      const Interval interval = point == 0 ? Interval() : speedup.interval;
      const double ideal = study.is_strong ? scale_at(point) / scale_at(0) : 1;
      rows.add({study.key, scale_at(point), scale_at(0), here_.size(), here_.mean(),
                std::sqrt(here_.variance()), here_.min(), here_.max(),
                is_rate ? base_.mean() * ideal : base_.mean() / ideal, speedup.value, interval.low,
                interval.high, ideal, speedup.value / ideal});
    }
  }

 private:
  Buckets buckets_;
  Sample base_, here_;
};

Work prepare(const Options& options) {
  over_ranks_of(options);
  return [options,
          is_strong = options.choice("kind", {"strong", "weak"}) == 0](Workspace& workspace) {
    Study study{options.text("over"), is_strong, {options, "over", workspace}};
    const Buffer<double>& scales = study.points.numbers[0];
    if (std::any_of(scales.begin(), scales.end(), [](double scale) { return scale <= 0; })) {
      options.fail("over", fmt::format("the key {} is 0 or less in some profiles; filter them out",
                                       in_quotes(study.key)));
    }
    const std::vector<const MetricColumn*> metrics = metrics_of(options, workspace);
    for (const MetricColumn* metric : metrics) {
      study.is_rate.push_back(is_gain(options, workspace, *metric));
    }
    const Analysis analysis(options, workspace, metrics);
    const std::vector<Heading> headings{{"over", Type::text}, {"scale"},        {"base_scale"},
                                        whole("n"),           measured("mean"), measured("std"),
                                        measured("min"),      measured("max"),  measured("ideal"),
                                        {"speedup"},          {"speedup_low"},  {"speedup_high"},
                                        {"ideal_speedup"},    {"efficiency"}};
    std::vector<Scaler> scalers(workspace.team.threads);
    std::vector<Findings> found =
        analysis.run({headings}, [&](Observed& observed, std::span<Rows> tables) {
          scalers[observed.worker].add(tables[0], observed, study);
        });
    workspace.set_table(options.text("name"), std::move(found[0].table));
  };
}

}  // namespace

Op scaling_op() {
  return {
      .name = "scaling",
      .summary = "speed-up and efficiency at each node, over a metadata key",
      .effect = Op::Effect::table,
      .options = {{"over", Option::Form::text, Option::kRequired,
                   "the key that counts ranks, threads or other resources"},
                  {"kind", Option::Form::text, "strong",
                   "strong if the problem stays the same; weak if it grows with the resources"},
                  kMetricsOption,
                  kHigherIsBetterOption,
                  kLowerIsBetterOption,
                  kByOption,
                  kOverRanksOption},
      .details =
          "Writes a row for each node and value of the key: node, the group's keys, metric, over "
          "(the key), scale (its value), base_scale (the least at which the node was measured), "
          "the n, mean, std, min and max of the repeats, ideal (the mean under perfect scaling), "
          "speedup with its 95% interval speedup_low and speedup_high, ideal_speedup and "
          "efficiency. For a rate, or another metric of which more is better, the speed-up is the "
          "value over that of the base; in a weak study, give the rate of one rank.",
      .example = R"(over = "jobsize"
metrics = ["Avg time/rank"])",
      .prepare = prepare,
  };
}

}  // namespace coppice
