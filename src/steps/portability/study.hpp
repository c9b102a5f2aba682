#pragma once

// Performance portability as Pennycook, Sewall and Lee define it.

#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "coppice/stats/sample.hpp"
#include "coppice/steps/grouping.hpp"
#include "coppice/steps/options.hpp"
#include "coppice/steps/rows.hpp"
#include "steps/portability/coverage.hpp"

namespace coppice {

/// The options that name a trial's problem, application and platform.
inline constexpr std::array<std::string_view, 3> kProjections{"problem", "application", "platform"};

/// What is known of each record (a profile, or a result in a CSV file) besides its figure of merit.
struct Records {
  std::size_t size = 0;
  std::array<std::vector<Column>, 3> projections;  ///< Text; likewise the next two.
  std::optional<Column> peak, coverage_key;
};

/// One application on one platform, for one problem.
struct Trial {
  std::array<std::uint32_t, 3> id;  ///< Of its problem, application and platform.
  double peak = NAN;
  std::vector<std::string> coverage_keys;
};

/// The repeats of a trial at one node.
struct Repeats {
  std::uint32_t trial;
  std::span<const double> merits;
  std::span<const double> dates;      ///< For each merit; may be empty.
  std::span<const double> fractions;  ///< Of the roofline.
};

/// The trials of a study, and the tables of what they achieved.
class Study {
 public:
  /// Collective.
  Study(const Options& options, const Communicator& ranks, const Records& records,
        const Coverage& coverage, bool is_higher_better);

  /// A group for each trial. Records without an application or a chosen platform are left out.
  const Grouping& grouping() const { return grouping_; }
  std::uint32_t problem_of(std::uint32_t trial) const { return trials_[trial].id[0]; }
  /// For a message.
  std::string describe(std::uint32_t trial) const;

  /// Takes the trials of one node and problem in ascending order, and then `finish`.
  /// Throws UsageError if the repeats differ and the options do not say what to make of that.
  void add(const Repeats& repeats);
  /// Adds the rows for the trials since the last call. kNone is no node.
  void finish(NodeId node);
  void discard() { results_.clear(); }

  /// Sets the step's tables.
  void write(Workspace& workspace, const std::string& unit, bool has_nodes);

 private:
  struct Result {
    std::uint32_t trial;
    std::size_t count;
    double merit, arch;
  };

  void choose_platforms();
  void find_divergences(const Coverage& coverage);
  double combined(std::span<const double> values, std::span<const double> dates, bool is_merit);
  void add_application(NodeId node, std::span<const Result> results);

  const Options& options_;
  bool is_higher_better_;
  std::optional<std::size_t> rule_;
  bool has_arch_;
  Grouping grouping_;
  std::vector<Trial> trials_;
  std::array<std::vector<std::string>, 3> labels_;
  std::vector<std::vector<std::uint32_t>> platforms_;  // Of each problem.
  std::vector<double> divergences_;                    // Of each trial's application.

  std::vector<Result> results_;
  std::vector<double> best_;  // On each platform, among the results.
  Sample sample_;
  Rows overall_, cascade_;
};

/// Checks the option `repeats`; none if it is not given.
std::optional<std::size_t> repeat_rule_of(const Options& options);
/// From `better`, or else the unit. Throws UsageError if neither tells.
bool is_higher_better(const Options& options, const std::string& unit);
/// The key or column that `peak` names; empty if it gives numbers or nothing.
std::string peak_key_of(const Options& options);
/// Whether figures of merit are shares of one given peak, so that 0 has a meaning.
bool merits_are_shares(const Options& options);

}  // namespace coppice
