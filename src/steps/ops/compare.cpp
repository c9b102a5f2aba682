#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/stats/distributions.hpp"
#include "coppice/stats/false_discovery.hpp"
#include "coppice/stats/mann_whitney.hpp"
#include "coppice/stats/two_sample.hpp"
#include "coppice/steps/common_options.hpp"
#include "coppice/steps/names.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/verdict.hpp"

namespace coppice {
namespace {

enum Side : std::uint8_t { kBase = 1, kNew = 2, kBoth = kBase | kNew };

/// So many equal values show that a metric has no noise.
constexpr std::size_t kLeastSteady = 3;

/// The side of each of all ranks' profiles. A run on both sides would hide the difference, so it
/// counts as base, unless that leaves nothing new.
Buffer<std::uint32_t> sides_of(const Options& options, const Workspace& workspace) {
  Buffer<std::uint32_t> sides(workspace.ensemble.profiles(), 0);
  for (const auto& [option, side] : {std::pair("base", kBase), std::pair("new", kNew)}) {
    const Expression condition = expression_of(options, option);
    const Mask chosen =
        options.blaming(option, [&] { return ProfileNames(workspace).select(condition); });
    if (!workspace.ranks().any(std::count(chosen.begin(), chosen.end(), 0) < std::ssize(chosen))) {
      options.fail(option, fmt::format("no profile meets the condition '{}'", option));
    }
    for (std::size_t profile = 0; profile < sides.size(); ++profile) {
      sides[profile] |= chosen[profile] != 0 ? side : 0;
    }
  }
  sides = for_all_profiles(workspace.ranks(), sides);
  const auto count = [&](Side side) { return std::count(sides.begin(), sides.end(), side); };
  if (const std::uint64_t shared = count(kBoth)) {
    const Side side = count(kNew) > 0 ? kBase : count(kBase) > 0 ? kNew : kBoth;
    std::replace(sides.begin(), sides.end(), kBoth, side);
    if (workspace.ranks().is_root()) {
      log_warning(side == kBoth
                      ? "base and new are the same profiles, so nothing can differ"
                      : fmt::format("{} in both base and new, counted only as {}",
                                    counted(shared, "profile"), side == kBase ? "base" : "new"));
    }
  }
  return sides;
}

std::vector<Heading> headings() {
  std::vector<Heading> headings{whole("n_base"),       whole("n_new"),       measured("mean_base"),
                                measured("mean_new"),  measured("std_base"), measured("std_new"),
                                measured("difference")};
  for (const char* name : {"ratio",
                           "ratio_low",
                           "ratio_high",
                           "t",
                           "df",
                           "p",
                           "student_t",
                           "student_df",
                           "student_p",
                           "mann_whitney_u",
                           "mann_whitney_p",
                           "mann_whitney_p_normal",
                           "effect_size",
                           "score_delta_stdnorm",
                           "score_delta_cv",
                           "bhattacharyya",
                           "hellinger",
                           "hellinger_squared",
                           "score_bhattacharyya",
                           "score_hellinger_squared",
                           "p_verdict"}) {
    headings.push_back({name});
  }
  return headings;
}

/// Student's test has the power where a side has few runs, or one. Welch's t, read as if its spread
/// were certain, keeps one wild run among those few from passing.
double p_for_verdict(Sample& base, Sample& now, const TTest& welch, const TTest& student) {
  if (base.size() >= kLeastSteady && now.size() > 0 && base.min() == base.max() &&
      now.min() == now.max() && std::isfinite(base.min() - now.min())) {
    return base.min() == now.min() ? 1 : 0;
  }
  return std::fmax(student.p, 2 * normal_tail(std::abs(welch.t)));
}

/// One for each thread.
class Comparer {
 public:
  void add(Rows& rows, const Observed& observed, std::span<const std::uint32_t> sides) {
    take(base_, kBase, observed, sides);
    take(new_, kNew, observed, sides);
    const Ratio ratio = ratio_of_means(new_, base_, 0.95);
    const TTest welch = welch_test(new_, base_);
    const TTest student = student_test(new_, base_);
    const RankTest ranks = mann_whitney_test(new_, base_);
    const Scores score = scores(new_, base_);
    // clang-format off
    rows.add({base_.size(), new_.size(), base_.mean(), new_.mean(),
              std::sqrt(base_.variance()), std::sqrt(new_.variance()), new_.mean() - base_.mean(),
              ratio.value, ratio.interval.low, ratio.interval.high,
              welch.t, welch.df, welch.p, student.t, student.df, student.p,
              ranks.u, ranks.p(), ranks.p_normal, effect_size(new_, base_),
              score.delta_stdnorm, score.delta_cv,
              score.bhattacharyya, score.hellinger, score.hellinger_squared,
              score.signed_bhattacharyya, score.signed_hellinger_squared,
              p_for_verdict(base_, new_, welch, student)});
    // clang-format on
  }

 private:
  void take(Sample& sample, Side side, const Observed& observed,
            std::span<const std::uint32_t> sides) {
    values_.clear();
    for (std::size_t index = 0; index < observed.profiles.size(); ++index) {
      if ((sides[observed.profiles[index]] & side) != 0) {
        values_.push_back(observed.sample.values()[index]);
      }
    }
    sample.assign(values_);
  }

  Buffer<double> values_;
  Sample base_, new_;
};

/// Over the nodes of each group and metric.
std::vector<double> q_over_nodes(const Findings& findings) {
  const Buffer<double> p = findings.table.at("p").reals();
  Buffer<Row> order = identity_order(p.size());
  sort_rows(order, findings.metric);
  sort_rows(order, findings.group);
  std::vector<double> q(p.size());
  for (auto first = order.begin(); first != order.end();) {
    std::vector<double> family;
    for (auto row = first; row != order.end() && findings.group[*row] == findings.group[*first] &&
                           findings.metric[*row] == findings.metric[*first];
         ++row) {
      family.push_back(p[*row]);
    }
    for (const double value : benjamini_hochberg(family)) {
      q[*first++] = value;
    }
  }
  return q;
}

/// Adds the verdicts to findings that are whole, and gives the rows of the regressions.
std::vector<Row> judge(Findings& findings, const CallTree& tree, std::span<const Criteria> criteria,
                       double alpha) {
  const Table& table = findings.table;
  const Buffer<double> before = table.at("mean_base").reals();
  const Buffer<double> after = table.at("mean_new").reals();
  const std::vector<double> q = q_over_nodes(findings);
  const std::vector<double> q_verdict = benjamini_hochberg(table.at("p_verdict").reals());
  const Buffer<std::uint32_t> n_base = ids_of(table.at("n_base"));
  const Buffer<std::uint32_t> n_new = ids_of(table.at("n_new"));

  Rows rows({{"q"}, {"q_verdict"}, {"better", Type::text}, {"verdict", Type::text}});
  std::vector<Change> changes;
  std::vector<Row> regressions;
  for (Row row = 0; row < table.rows; ++row) {
    const Criteria& rule = criteria[findings.metric[row]];
    Verdict verdict = rule.judge(before[row], after[row]);
    if ((n_base[row] == 0) != (n_new[row] == 0)) {
      verdict = n_base[row] == 0 ? Verdict::added : Verdict::vanished;
    } else if (!std::isfinite(after[row] - before[row]) ||
               (verdict != Verdict::unchanged && !(q_verdict[row] < alpha))) {
      verdict = Verdict::undecided;
    } else if (verdict != Verdict::unchanged) {
      changes.push_back({row, before[row], after[row]});
    }
    if (verdict == Verdict::regression) {
      regressions.push_back(row);
    }
    rows.add({q[row], q_verdict[row], rule.better(), name_of(verdict)});
  }
  findings.table = side_by_side(std::move(findings.table), rows.take());
  add_causes(findings, tree, criteria, std::move(changes));
  return regressions;
}

void compare(const Options& options, Workspace& workspace) {
  const Buffer<std::uint32_t> sides = sides_of(options, workspace);
  Grouping grouping = grouping_of(options, workspace);
  for (std::size_t profile = 0; profile < grouping.group_of.size(); ++profile) {
    if (sides[workspace.ensemble.first_profile + profile] == 0) {
      grouping.group_of[profile] = kNone;
    }
  }
  const Analysis analysis(options, workspace, main_metrics_of(options, workspace),
                          std::move(grouping));
  const std::vector<Criteria> criteria = criteria_of(options, workspace, analysis);
  std::vector<Comparer> comparers(workspace.team.threads);
  Findings findings =
      std::move(analysis.run({headings()}, [&](Observed& observed, std::span<Rows> tables) {
        comparers[observed.worker].add(tables[0], observed, sides);
      })[0]);
  findings.gather(workspace.ranks());
  const std::vector<Row> regressions =
      judge(findings, workspace.ensemble.perf().tree, criteria, options.number("alpha", 0, 1));
  const Table& table = findings.table;
  if (workspace.ranks().is_root() && table.at("p_verdict").count() == 0) {
    log_warning(
        table.at("difference").count() == 0
            ? "nothing was compared: no node has the metric in both base and new"
            : "there are too few runs to tell a change from noise; give the base three or more");
  }
  if (options.flag("gate")) {
    trip_gate(workspace, findings, regressions, [&](Row row) {
      return fmt::format("went from {:.4g} to {:.4g}", table.at("mean_base").at(row)->real(),
                         table.at("mean_new").at(row)->real());
    });
  }
  workspace.set_table(options.text("name"), std::move(findings.table));
}

Work prepare(const Options& options) {
  check_verdict_options(options);
  expression_of(options, "base");
  expression_of(options, "new");
  return [options](Workspace& workspace) { compare(options, workspace); };
}

}  // namespace

Op compare_op() {
  return {
      .name = "compare",
      .summary = "test two sets of profiles against each other at each node, with a verdict",
      .effect = Op::Effect::table,
      .options = with_verdict_options(
          {{"base", Option::Form::text, Option::kRequired,
            "the condition on metadata that picks the base"},
           {"new", Option::Form::text, Option::kRequired, "the one that picks the new profiles"},
           {"gate", Option::Form::flag, "false", "exit with status 4 if there is a regression"}}),
      .details =
          "Everything is new minus base, or new over base. Writes node, the group's keys, metric, "
          "n_base, n_new, mean_base, mean_new, std_base, std_new, difference, ratio with its 95% "
          "interval ratio_low and ratio_high; Welch's t, df and p; student_t, student_df, "
          "student_p; mann_whitney_u, mann_whitney_p, mann_whitney_p_normal; effect_size; "
          "score_delta_stdnorm, score_delta_cv, bhattacharyya, hellinger, hellinger_squared, "
          "score_bhattacharyya, score_hellinger_squared; q (of p, over the nodes); p_verdict and "
          "q_verdict, on which the verdict rests; better (lower or higher); verdict (regression, "
          "improvement, unchanged, new, vanished or undecided); and cause, the deepest node that "
          "accounts for a change, with is_cause if that is the row's own.",
      .example = R"(base = "build == 'baseline'"
new = "build == 'candidate'"
metrics = ["Avg time/rank"])",
      .prepare = prepare,
  };
}

}  // namespace coppice
