#pragma once

// What the steps that find regressions have in common: when a change counts, which region is to
// blame, and the gate.

#include <array>
#include <functional>

#include "coppice/steps/analysis.hpp"

namespace coppice {

/// Whether more of a metric is better, to judge by its unit and its name.
bool seems_like_a_gain(const MetricColumn& metric);

inline constexpr Option kHigherIsBetterOption{
    "higher_is_better", Option::Form::texts, "",
    "metrics of which more is better; rates per second, bandwidths and the like are known"};
inline constexpr Option kLowerIsBetterOption{"lower_is_better", Option::Form::texts, "",
                                             "metrics that are wrongly taken for such"};
/// As `seems_like_a_gain`, unless those two options say otherwise.
bool is_gain(const Options& options, const Workspace& workspace, const MetricColumn& metric);

/// From the worst to the least important.
enum class Verdict : std::uint8_t {
  regression,
  undecided,
  improvement,
  unchanged,
  added,
  vanished
};
inline constexpr std::array<std::string_view, 6> kVerdictNames{
    "regression", "undecided", "improvement", "unchanged", "new", "vanished"};
inline std::string_view name_of(Verdict verdict) {
  return kVerdictNames.at(static_cast<std::size_t>(verdict));
}

/// `options`, and after them those that Criteria reads, `by` and `over_ranks`.
std::vector<Option> with_verdict_options(std::vector<Option> options);
/// Checks those that can be checked without the profiles.
void check_verdict_options(const Options& options);

/// When a change in one metric matters.
struct Criteria {
  Criteria(const Options& options, const Workspace& workspace, const MetricColumn& metric);

  bool clears_floors(double before, double after) const;
  /// Regression, improvement or, within the floors, unchanged.
  Verdict judge(double before, double after) const;
  std::string_view better() const { return higher_is_better ? "higher" : "lower"; }

  double least_change;  ///< Relative.
  double least_difference;
  bool higher_is_better;
  bool is_inclusive;
};

std::vector<Criteria> criteria_of(const Options& options, const Workspace& workspace,
                                  const Analysis& analysis);

/// A regression or an improvement, in a row of some findings.
struct Change {
  Row row;
  double before;
  double after;
  std::uint32_t occasion = 0;  ///< Only changes on the same occasion account for each other.
};

/// Adds the columns `cause`, the deepest node that accounts for each change, and `is_cause`, which
/// says whether that is the row's own. The findings are whole, on one rank.
void add_causes(Findings& findings, const CallTree& tree, std::span<const Criteria> criteria,
                std::vector<Change> changes);

/// The group of a row, such as " (compiler = gcc)", safe to print; empty without groups.
std::string group_label(const Table& table, Row row);

/// Collective. Logs the regressions in these rows of rank 0, and makes the run end with status 4.
/// `describe` gives the rest of a row's line.
void trip_gate(Workspace& workspace, const Findings& findings, std::span<const Row> regressions,
               const std::function<std::string(Row)>& describe);

}  // namespace coppice
