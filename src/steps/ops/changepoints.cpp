#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "coppice/core/date.hpp"
#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/stats/change_points.hpp"
#include "coppice/steps/common_options.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/verdict.hpp"
#include "steps/changed_metadata.hpp"

namespace coppice {
namespace {

/// Shifts this many nights apart, at different nodes, may be one event.
constexpr std::uint32_t kSameOccasion = 2;

struct Request {
  std::string order;
  NightLength night;
  std::size_t recent;
  double alpha;
  bool gate;
};

std::vector<Heading> headings() {
  return {{"order", Type::text},
          {"at_number"},
          {"profile_before", Type::profile},
          {"profile_after", Type::profile},
          whole("n_before"),
          whole("n_after"),
          measured("before"),
          measured("after"),
          measured("latest"),
          {"relative_change"},
          {"recent", Type::boolean},
          {"p"},
          {"p_spikes"}};
}

/// One for each thread.
class Searcher {
 public:
  void add(Rows& rows, const Observed& observed, const Nights& nights, const Request& request) {
    buckets_.assign(observed, nights.night_of());
    const std::size_t length = buckets_.size();
    if (length < 2 * kShortestLevel) {
      return;
    }
    ++searched_;
    series_.resize(length);
    for (std::size_t night = 0; night < length; ++night) {
      series_[night] = median_of(buckets_.values(night));
    }
    const auto by_time = [&](ProfileId left, ProfileId right) {
      return std::pair(nights.time(left), left) < std::pair(nights.time(right), right);
    };
    const auto first_on = [&](std::size_t night) {
      return std::ranges::min(buckets_.profiles(night), by_time);
    };
    const auto last_on = [&](std::size_t night) {
      return std::ranges::max(buckets_.profiles(night), by_time);
    };
    // A series has stopped once it has been silent for as long as its recent nights took.
    const std::size_t first_recent = length - std::min(length, request.recent);
    const double end = nights.time(last_on(length - 1));
    const double present = nights.present(nights.night_of()[last_on(length - 1)]);
    const bool is_live = present - end <= end - nights.time(first_on(first_recent));

    const std::vector<Shift> shifts = find_shifts(series_);
    const double latest = median_of(std::span(series_).last(kShortestLevel));
    for (std::size_t index = 0; index < shifts.size(); ++index) {
      const Shift& shift = shifts[index];
      const std::size_t from = index == 0 ? 0 : shifts[index - 1].at;
      const std::size_t to = index + 1 == shifts.size() ? length : shifts[index + 1].at;
      rows.add({request.order, nights.time(first_on(shift.at)), last_on(shift.at - 1),
                first_on(shift.at), shift.at - from, to - shift.at, shift.before, shift.after,
                latest, shift.relative_change, is_live && shift.at >= first_recent, shift.p,
                shift.p_spikes});
    }
  }

  std::uint64_t searched() const { return searched_; }

 private:
  double median_of(std::span<const double> values) {
    if (values.size() == 1) {
      return values[0];
    }
    night_.assign(values);
    return night_.quantile(0.5);
  }

  Buckets buckets_;
  Sample night_;
  Buffer<double> series_;
  std::uint64_t searched_ = 0;
};

/// Numbers the chains of changes on neighbouring nights.
void find_occasions(std::vector<Change>& changes, const Findings& findings,
                    std::span<const NightPair> pairs) {
  const auto place = [&](const Change& change) {
    return std::pair(findings.metric[change.row], pairs[change.row].second);
  };
  std::sort(changes.begin(), changes.end(),
            [&](const Change& left, const Change& right) { return place(left) < place(right); });
  for (std::size_t index = 1; index < changes.size(); ++index) {
    const bool is_near =
        place(changes[index]).second - place(changes[index - 1]).second <= kSameOccasion;
    changes[index].occasion = changes[index - 1].occasion + (is_near ? 0 : 1);
  }
}

/// Adds the verdicts to findings that are whole, and gives the rows that trip a gate.
std::vector<Row> judge(Findings& findings, const Workspace& workspace, const Nights& nights,
                       std::span<const Criteria> criteria, const Request& request, double series) {
  const Table& table = findings.table;
  const Buffer<ProfileId> last_before = ids_of(table.at("profile_before"));
  const Buffer<ProfileId> first_after = ids_of(table.at("profile_after"));
  std::vector<NightPair> pairs;
  pairs.reserve(table.rows);
  for (Row row = 0; row < table.rows; ++row) {
    pairs.emplace_back(nights.night_of()[last_before[row]], nights.night_of()[first_after[row]]);
  }
  const std::vector<std::string> changed =
      changed_metadata(workspace, nights, request.order, pairs);

  const Buffer<double> before = table.at("before").reals();
  const Buffer<double> after = table.at("after").reals();
  const Buffer<double> latest = table.at("latest").reals();
  const Buffer<double> p = table.at("p").reals();
  const Buffer<double> p_spikes = table.at("p_spikes").reals();
  const Buffer<std::uint32_t> is_recent = ids_of(table.at("recent"));
  Rows rows(
      {{"p_overall"}, {"better", Type::text}, {"verdict", Type::text}, {"changed", Type::text}});
  std::vector<Change> changes;
  std::vector<Row> regressions;
  for (Row row = 0; row < table.rows; ++row) {
    const Criteria& rule = criteria[findings.metric[row]];
    const double p_overall = std::min(std::max(p[row], p_spikes[row]) * series, 1.0);
    Verdict verdict = rule.judge(before[row], after[row]);
    if (verdict != Verdict::unchanged && !(p_overall < request.alpha)) {
      verdict = Verdict::undecided;
    } else if (verdict != Verdict::unchanged) {
      changes.push_back({row, before[row], after[row]});
    }
    const bool stands = rule.judge(before[row], latest[row]) == Verdict::regression ||
                        std::abs(latest[row] - after[row]) < std::abs(latest[row] - before[row]);
    if (verdict == Verdict::regression && is_recent[row] != 0 && stands) {
      regressions.push_back(row);
    }
    rows.add({p_overall, rule.better(), name_of(verdict), changed[row]});
  }
  Table verdicts = rows.take();
  const Column order =
      workspace.ranks().all_gather(metadata_named(workspace.ensemble, request.order));
  verdicts.columns.insert(verdicts.columns.begin(), {{.name = "at"}, gather(order, first_after)});
  findings.table = side_by_side(std::move(findings.table), std::move(verdicts));
  find_occasions(changes, findings, pairs);
  add_causes(findings, workspace.ensemble.perf().tree, criteria, std::move(changes));
  return regressions;
}

std::string describe_shift(const Table& table, Row row) {
  const auto number = [&](const char* name) { return table.at(name).at(row)->real(); };
  const auto text = [&](const char* name) {
    const std::optional<Cell> cell = table.at(name).at(row);
    return cell ? table.at(name).text_of(*cell) : "";
  };
  const Column& at = table.at("at");
  const double time = number("at_number");
  const bool is_date = at.dictionary().kind(at.at(row)->id()) == Kind::date && time >= 0 &&
                       time < static_cast<double>(kCalendar.end);
  return fmt::format("went from {:.4g} to {:.4g} at {} {}{}", number("before"), number("after"),
                     text("order"),
                     is_date ? iso_time(static_cast<std::int64_t>(time)) : text("at"),
                     text("changed").empty() ? "" : "; " + text("changed"));
}

void find_changepoints(const Options& options, const Request& request, Workspace& workspace) {
  const Analysis analysis(options, workspace, main_metrics_of(options, workspace));
  const std::vector<Criteria> criteria = criteria_of(options, workspace, analysis);
  const Nights nights = options.blaming("order", [&] {
    return Nights(workspace, analysis.grouping(), request.order, request.night);
  });
  std::vector<Searcher> searchers(workspace.team.threads);
  Findings findings =
      std::move(analysis.run({headings()}, [&](Observed& observed, std::span<Rows> tables) {
        searchers[observed.worker].add(tables[0], observed, nights, request);
      })[0]);
  const std::uint64_t series = workspace.ranks().sum(
      std::transform_reduce(searchers.begin(), searchers.end(), std::uint64_t{0}, std::plus(),
                            std::mem_fn(&Searcher::searched)));
  if (series == 0 && workspace.ranks().is_root()) {
    log_warning(fmt::format("no node has the {} nights by {} that a shift needs",
                            2 * kShortestLevel, in_quotes(request.order)));
  }
  findings.gather(workspace.ranks());
  const std::vector<Row> regressions =
      judge(findings, workspace, nights, criteria, request, static_cast<double>(series));
  if (request.gate) {
    trip_gate(workspace, findings, regressions,
              [&](Row row) { return describe_shift(findings.table, row); });
  }
  workspace.set_table(options.text("name"), std::move(findings.table));
}

NightLength night_length(const Options& options) {
  const std::string text = options.text("night");
  if (text.empty()) {
    return {};
  }
  const bool is_in_hours = text.ends_with('h');
  const auto number =
      parse_real(std::string_view(text).substr(0, text.size() - (is_in_hours ? 1 : 0)));
  if (!number || !std::isfinite(*number) || *number < 0) {
    options.fail("night", "'night' must be a number of at least 0, or hours, such as \"12h\"");
  }
  return {*number * (is_in_hours ? 3600 : 1), is_in_hours};
}

Work prepare(const Options& options) {
  check_verdict_options(options);
  Request request{options.text("order"), night_length(options),
                  static_cast<std::size_t>(options.integer("recent", kShortestLevel, kNone)),
                  options.number("alpha", 0, 1), options.flag("gate")};
  return [options, request = std::move(request)](Workspace& workspace) {
    find_changepoints(options, request, workspace);
  };
}

}  // namespace

Op changepoints_op() {
  return {
      .name = "changepoints",
      .summary = "the lasting shifts in each node's history, and what changed there",
      .effect = Op::Effect::table,
      .options = with_verdict_options(
          {{"order", Option::Form::text, Option::kRequired,
            "the key that orders the profiles: a date or a number"},
           {"night", Option::Form::text, "",
            "how long a night lasts, in the key's unit, or as \"12h\" if the key is a date; else a "
            "night is a burst of runs between "
            "pauses of over 6 hours, or the runs with one value"},
           {"gate", Option::Form::flag, "false",
            "exit with status 4 if a recent regression has not been undone"},
           {"recent", Option::Form::integer, "10", "for how many nights a shift is recent"}}),
      .details =
          "A night's value is the median of its profiles, and a shift must hold for three nights. "
          "Writes a row for each: node, the group's keys, metric, order (the key), at (its first "
          "value after the shift) and at_number (that as a number), profile_before and "
          "profile_after, n_before and n_after (nights), the levels before, after and latest (of "
          "the last three nights), relative_change, recent, p, p_spikes (the chance that it is a "
          "run of spikes), p_overall (the greater of those, times the number of series), better, "
          "verdict (regression, improvement, undecided, or unchanged within the floors), changed "
          "(the metadata that changed there), and cause, the deepest node that accounts for the "
          "shift, with is_cause if that is the row's own.",
      .example = R"(order = "launchdate"
metrics = ["Avg time/rank"]
by = ["jobsize"])",
      .prepare = prepare,
  };
}

}  // namespace coppice
