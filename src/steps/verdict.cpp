#include "coppice/steps/verdict.hpp"

#include "coppice/steps/common_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <tuple>

#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/model/lineage.hpp"
#include "coppice/model/units.hpp"

namespace coppice {
namespace {

/// Below this, a time is mostly the resolution and the overhead of its timer.
constexpr double kLeastSeconds = 1e-5;

/// Whether enough of a change is left when that of the regions below is taken away.
bool is_own(const Change& change, double below, const Criteria& criteria) {
  const double size = std::abs(change.after - change.before);
  const double rest = size - below;
  return !criteria.is_inclusive || !(rest <= size / 2) ||
         (rest > size / 4 && criteria.clears_floors(change.before, change.before + rest));
}

}  // namespace

bool seems_like_a_gain(const MetricColumn& metric) {
  std::string words = lowered(" " + metric.label + " " + metric.metric.unit + " ");
  std::replace_if(
      words.begin(), words.end(), [](char c) { return (c < 'a' || c > 'z') && c != '/'; }, ' ');
  const auto has = [&](std::string_view word) { return words.find(word) != std::string::npos; };
  constexpr std::array<std::string_view, 8> kLosses{" miss", " fault",  " error", " stall",
                                                    " retr", " switch", " fail",  " evict"};
  if (std::any_of(kLosses.begin(), kLosses.end(), has)) {
    return false;
  }
  const std::string base = parse_unit(metric.metric.unit).base;
  if (base == "sec" || base == "byte" || base.ends_with("/sec")) {
    return base.ends_with("/sec");
  }
  constexpr std::array<std::string_view, 16> kGains{
      "/s ",          "/sec ",    " per second ", " bandwidth ", " throughput ", " speedup ",
      " efficiency ", " ipc ",    " fom ",        " gflops ",    " mflops ",     " retiring ",
      " tflops ",     " pflops ", "lups ",        "/day "};
  return !has(" bound ") && !has("frontend") && std::any_of(kGains.begin(), kGains.end(), has);
}

bool is_gain(const Options& options, const Workspace& workspace, const MetricColumn& metric) {
  const auto is_among = [&](std::string_view option) {
    return std::ranges::count(metrics_in(options, option, workspace), &metric) > 0;
  };
  const bool is_higher = is_among("higher_is_better");
  const bool is_lower = is_among("lower_is_better");
  if (is_higher && is_lower) {
    options.fail("lower_is_better", in_quotes(metric.label) + " is under 'higher_is_better' too");
  }
  return is_higher || (!is_lower && seems_like_a_gain(metric));
}

std::vector<Option> with_verdict_options(std::vector<Option> options) {
  using Form = Option::Form;
  options.insert(
      options.end(),
      {kMainMetricsOption,
       {"alpha", Form::number, "0.05",
        "bounds the chance that unchanged code shows any change, over all nodes, metrics and "
        "groups"},
       {"min_change", Form::number, "0.03", "the least relative change that counts"},
       {"min_difference", Form::number, "",
        "the least difference that counts, in the metric's unit; for times 10 microseconds, else "
        "0"},
       kHigherIsBetterOption,
       kLowerIsBetterOption,
       kByOption,
       kOverRanksOption});
  return options;
}

void check_verdict_options(const Options& options) {
  over_ranks_of(options);
  options.number("alpha", 0, 1);
  options.number("min_change", 0, 1000);
  if (options.has("min_difference")) {
    options.number("min_difference", 0, DBL_MAX);
  }
}

Criteria::Criteria(const Options& options, const Workspace& workspace, const MetricColumn& metric)
    : least_change(options.number("min_change", 0, 1000)),
      is_inclusive(metric.metric.scope == Scope::inclusive) {
  const Unit unit = parse_unit(metric.metric.unit);
  const double usual = unit.base == "sec" ? kLeastSeconds / unit.to_base(1) : 0;
  least_difference = options.has("min_difference") ? options.numbers("min_difference")[0] : usual;
  higher_is_better = is_gain(options, workspace, metric);
}

bool Criteria::clears_floors(double before, double after) const {
  const double size = std::abs(after - before);
  return size > 0 && size >= least_difference && size >= least_change * std::abs(before);
}

Verdict Criteria::judge(double before, double after) const {
  if (!clears_floors(before, after)) {
    return Verdict::unchanged;
  }
  return (after > before) == higher_is_better ? Verdict::improvement : Verdict::regression;
}

std::vector<Criteria> criteria_of(const Options& options, const Workspace& workspace,
                                  const Analysis& analysis) {
  std::vector<Criteria> criteria;
  for (const MetricColumn* metric : analysis.metrics()) {
    criteria.emplace_back(options, workspace, *metric);
  }
  return criteria;
}

void add_causes(Findings& findings, const CallTree& tree, std::span<const Criteria> criteria,
                std::vector<Change> changes) {
  const auto lane = [&](const Change& change) {
    return std::tuple(findings.group[change.row], findings.metric[change.row], change.occasion,
                      change.after > change.before);
  };
  // Backwards through each lane, so that a node comes after its descendants.
  std::sort(changes.begin(), changes.end(), [&](const Change& left, const Change& right) {
    return std::tuple(lane(left), left.row) > std::tuple(lane(right), right.row);
  });
  const std::vector<NodeId> ends = subtree_ends(tree);
  Buffer<NodeId> causes(findings.table.rows, kNone);
  std::vector<const Change*> tops;  // Those with no changed ancestor so far.
  for (const Change& change : changes) {
    const NodeId node = findings.node[change.row];
    const auto is_below = [&](const Change& other) {
      const NodeId lower = findings.node[other.row];
      return lane(other) == lane(change) && lower > node && lower < ends[node];
    };
    double below = 0;
    double greatest = 0;
    for (; !tops.empty() && is_below(*tops.back()); tops.pop_back()) {
      const double size = std::abs(tops.back()->after - tops.back()->before);
      below += size;
      if (size > greatest) {
        greatest = size;
        causes[change.row] = causes[tops.back()->row];
      }
    }
    if (is_own(change, below, criteria[findings.metric[change.row]])) {
      causes[change.row] = node;
    }
    tops.push_back(&change);
  }
  Rows rows({{"is_cause", Type::boolean}, {"cause", Type::node}});
  for (Row row = 0; row < causes.size(); ++row) {
    const bool has_cause = causes[row] != kNone;
    rows.add(
        {only_if(has_cause, causes[row] == findings.node[row]), only_if(has_cause, causes[row])});
  }
  findings.table = side_by_side(std::move(findings.table), rows.take());
}

std::string group_label(const Table& table, Row row) {
  std::string label;
  for (std::size_t key = 1; table.columns[key].field.name != "metric"; ++key) {
    const auto& [field, values] = table.columns[key];
    const std::optional<Cell> cell = values.at(row);
    label +=
        (key == 1 ? " (" : ", ") + field.name + " = " + (cell ? values.text_of(*cell) : "null");
  }
  return label.empty() ? label : printable(label + ")");
}

void trip_gate(Workspace& workspace, const Findings& findings, std::span<const Row> regressions,
               const std::function<std::string(Row)>& describe) {
  constexpr std::size_t kMostLogged = 50;
  const Table& table = findings.table;
  const auto is_cause = [&](Row row) { return table.at("is_cause").at(row)->bits != 0; };
  // Ancestors are left out only in favour of a cause.
  const bool has_cause = std::any_of(regressions.begin(), regressions.end(), is_cause);
  std::size_t logged = 0;
  for (const Row row : regressions) {
    if ((is_cause(row) || !has_cause) && logged++ < kMostLogged) {
      const Column& metrics = table.at("metric");
      log_warning(printable(fmt::format(
          "regression: {}{}: {} {}", workspace.ensemble.perf().tree.path(findings.node[row]),
          group_label(table, row), metrics.text_of(*metrics.at(row)), describe(row))));
    }
  }
  if (logged > kMostLogged) {
    log_warning(fmt::format("{} more regressions are in the table", logged - kMostLogged));
  }
  workspace.regressions += workspace.ranks().sum(regressions.size());
}

}  // namespace coppice
