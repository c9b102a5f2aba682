#include "steps/portability/study.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/model/units.hpp"

namespace coppice {
namespace {

enum : std::uint8_t { kProblem, kApplication, kPlatform };
enum : std::uint8_t { kBest, kLatest, kMean, kMedian, kSum };

std::string text_at(const Column& column, std::size_t row) {
  const std::optional<Cell> cell = column.at(row);
  return cell ? column.text_of(*cell) : "";
}

/// The parts with commas between them, and quotes around any that has one of its own.
std::string label_of(const Table& keys, std::size_t row) {
  std::string label;
  for (const TableColumn& key : keys.columns) {
    if (const std::string part = text_at(key.values, row); !part.empty()) {
      const char* quote =
          keys.columns.size() > 1 && part.find(", ") != std::string::npos ? "\"" : "";
      label += fmt::format("{0}{1}{2}{1}", label.empty() ? "" : ", ", quote, part);
    }
  }
  return label;
}

/// Groups the rows of a table that every rank has by the columns [first, last).
Grouping group_by(const Table& table, std::size_t first, std::size_t last) {
  return group_rows({}, table.rows, std::span(table.columns).subspan(first, last - first));
}

double positive_peak(const Options& options, const std::string& text, const std::string& whose) {
  const std::optional<double> peak = parse_real(trimmed(text));
  if (!peak || !(*peak > 0) || std::isinf(*peak)) {
    options.fail("peak", fmt::format("the peak of {} must be a number above 0, not {}", whose,
                                     in_quotes(text)));
  }
  return *peak;
}

/// An application's efficiencies on all platforms, from the best down.
struct Cascade {
  explicit Cascade(std::span<const double> efficiencies)
      : order(identity_order(efficiencies.size())),
        rank(efficiencies.size()),
        pp_best(efficiencies.size(), 0) {
    std::stable_sort(order.begin(), order.end(),
                     [&](Row left, Row right) { return efficiencies[left] > efficiencies[right]; });
    double inverses = 0;
    for (const Row platform : order) {
      if (efficiencies[platform] > 0) {
        inverses += 1 / efficiencies[platform];
        rank[platform] = ++supported;
        pp_supported = pp_best[platform] = static_cast<double>(supported) / inverses;
      }
    }
  }

  double pp() const { return supported == order.size() ? pp_supported : 0; }

  Buffer<Row> order;
  std::vector<std::size_t> rank;  // Of each platform, from 1; 0 if it is not supported.
  std::vector<double> pp_best;    // Over the platforms down to each.
  std::size_t supported = 0;
  double pp_supported = 0;
};

}  // namespace

std::optional<std::size_t> repeat_rule_of(const Options& options) {
  if (!options.has("repeats")) {
    return std::nullopt;
  }
  return options.choice("repeats", {"best", "latest", "mean", "median", "sum"});
}

bool is_higher_better(const Options& options, const std::string& unit) {
  if (options.has("better")) {
    return options.choice("better", {"lower", "higher"}) == 1;
  }
  const std::string base = parse_unit(unit).base;
  if (base != "sec" && !base.ends_with("/sec")) {
    options.fail("",
                 "say which figures of merit are better: better = \"lower\" for times, or "
                 "better = \"higher\" for rates");
  }
  return base != "sec";
}

std::string peak_key_of(const Options& options) {
  const Setting& peak = options.setting("peak");
  return peak.form == Setting::Form::text && !parse_real(peak.text) ? peak.text : "";
}

bool merits_are_shares(const Options& options) {
  return options.has("peak") && options.setting("peak").is_single() &&
         peak_key_of(options).empty() && options.has("better") && is_higher_better(options, "");
}

Study::Study(const Options& options, const Communicator& ranks, const Records& records,
             const Coverage& coverage, bool is_higher_better)
    : options_(options),
      is_higher_better_(is_higher_better),
      rule_(repeat_rule_of(options)),
      has_arch_(options.has("peak") || options.has("roofline")),
      overall_({{"node", Type::node},
                {"problem", Type::text},
                {"application", Type::text},
                whole("platforms"),
                whole("supported"),
                {"pp"},
                {"pp_supported"},
                {"arch_pp"},
                {"arch_pp_supported"},
                {"divergence"},
                {"convergence"},
                {"unsupported", Type::text}}),
      cascade_({{"node", Type::node},
                {"problem", Type::text},
                {"application", Type::text},
                {"platform", Type::text},
                whole("n"),
                {"fom"},
                {"efficiency"},
                whole("rank"),
                {"pp_best"},
                {"arch_efficiency"},
                whole("arch_rank"),
                {"arch_pp_best"}}) {
  // Numbered, so that one key may serve twice.
  std::vector<TableColumn> columns;
  const auto add_column = [&](const Column& column) {
    columns.push_back({{.name = std::to_string(columns.size())}, column});
  };
  std::array<std::size_t, 4> starts{};
  for (std::size_t projection = 0; projection < 3; ++projection) {
    std::ranges::for_each(records.projections[projection], add_column);
    starts[projection + 1] = columns.size();
  }
  add_column(records.peak.value_or(Column(Type::text, records.size)));
  add_column(records.coverage_key.value_or(Column(Type::text, records.size)));
  const Grouping kinds = group_rows(ranks, records.size, columns);
  grouping_ = group_by(kinds.keys, 0, starts[3]);
  trials_.resize(grouping_.size());
  for (std::size_t projection = 0; projection < 3; ++projection) {
    const Grouping names = group_by(grouping_.keys, starts[projection], starts[projection + 1]);
    for (std::size_t row = 0; row < names.size(); ++row) {
      labels_[projection].push_back(label_of(names.keys, row));
    }
    for (std::size_t trial = 0; trial < trials_.size(); ++trial) {
      trials_[trial].id[projection] = names.group_of[trial];
    }
  }
  choose_platforms();

  Buffer<std::uint32_t> trial_of = std::move(grouping_.group_of);
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    Trial& trial = trials_[trial_of[kind]];
    const auto& chosen = platforms_[trial.id[kProblem]];
    if (labels_[kApplication][trial.id[kApplication]].empty() ||
        !std::binary_search(chosen.begin(), chosen.end(), trial.id[kPlatform])) {
      trial_of[kind] = kNone;
      continue;
    }
    const std::string& platform = labels_[kPlatform][trial.id[kPlatform]];
    std::string peak = text_at(kinds.keys.columns[starts[3]].values, kind);
    if (const Setting& given = options.setting("peak"); options.has("peak") && !records.peak) {
      const Setting* own = given.is_single() ? &given : given.find(platform);
      if (own == nullptr) {
        options.fail("peak", "no peak is given for the platform " + in_quotes(platform));
      }
      peak = own->text;
    }
    if (!peak.empty()) {
      const double number = positive_peak(options, peak, describe(trial_of[kind]));
      if (!std::isnan(trial.peak) && trial.peak != number) {
        options.fail("peak", describe(trial_of[kind]) + " has several peaks");
      }
      trial.peak = number;
    }
    if (std::string key = text_at(kinds.keys.columns.back().values, kind); !key.empty()) {
      trial.coverage_keys.push_back(std::move(key));
    }
  }
  grouping_.group_of.resize(records.size);
  for (std::size_t record = 0; record < records.size; ++record) {
    grouping_.group_of[record] = trial_of[kinds.group_of[record]];
  }
  best_.resize(labels_[kPlatform].size());
  ranks.together([&] { find_divergences(coverage); });
}

void Study::choose_platforms() {
  const std::vector<std::string>& known = labels_[kPlatform];
  std::vector<std::uint32_t> named;
  for (const std::string& name : options_.texts("platforms")) {
    const auto found = std::find(known.begin(), known.end(), name);
    if (found == known.end()) {
      options_.fail("platforms", unknown_name("platform", name, known));
    }
    named.push_back(static_cast<std::uint32_t>(found - known.begin()));
  }
  platforms_.assign(labels_[kProblem].size(), named);
  for (const Trial& trial : trials_) {
    if (named.empty() && !known[trial.id[kPlatform]].empty() &&
        !labels_[kApplication][trial.id[kApplication]].empty()) {
      platforms_[trial.id[kProblem]].push_back(trial.id[kPlatform]);
    }
  }
  for (std::vector<std::uint32_t>& platforms : platforms_) {
    std::sort(platforms.begin(), platforms.end());
    platforms.erase(std::unique(platforms.begin(), platforms.end()), platforms.end());
  }
}

void Study::find_divergences(const Coverage& coverage) {
  divergences_.assign(trials_.size(), NAN);
  for (std::size_t first = 0, last = 0; first < trials_.size(); first = last) {
    std::vector<std::vector<std::string>> keys;
    for (; last < trials_.size() && trials_[last].id[kProblem] == trials_[first].id[kProblem] &&
           trials_[last].id[kApplication] == trials_[first].id[kApplication];
         ++last) {
      if (!trials_[last].coverage_keys.empty()) {
        keys.push_back(trials_[last].coverage_keys);
      }
    }
    if (!keys.empty()) {
      std::fill(divergences_.data() + first, divergences_.data() + last,
                options_.blaming("coverage", [&] { return coverage.divergence(keys); }));
    }
  }
}

std::string Study::describe(std::uint32_t trial) const {
  const auto label = [&](std::size_t which) { return labels_[which][trials_[trial].id[which]]; };
  return fmt::format("{} on {}{}", in_quotes(label(kApplication)), in_quotes(label(kPlatform)),
                     label(kProblem).empty() ? "" : " for " + in_quotes(label(kProblem)));
}

double Study::combined(std::span<const double> values, std::span<const double> dates,
                       bool is_merit) {
  if (values.size() <= 1) {
    return values.empty() ? NAN : values[0];
  }
  sample_.assign(values);
  switch (rule_.value_or(kBest)) {
    case kBest:
      return is_higher_better_ || !is_merit ? sample_.max() : sample_.min();
    case kLatest:
      // Of equal dates, the last.
      return dates.size() != values.size()
                 ? values.back()
                 : values[dates.rend() - std::max_element(dates.rbegin(), dates.rend()) - 1];
    case kMedian:
      return sample_.quantile(0.5);
    default:
      return rule_ == kSum && is_merit ? sample_.sum() : sample_.mean();
  }
}

void Study::add(const Repeats& repeats) {
  const std::span<const double> merits = repeats.merits;
  if (!rule_ &&
      std::adjacent_find(merits.begin(), merits.end(), std::not_equal_to()) != merits.end()) {
    options_.fail(
        "",
        fmt::format("{} has {} results that differ; add repeats = \"best\", \"latest\", "
                    "\"mean\", \"median\" or \"sum\", or a key that tells them apart to 'problem'",
                    describe(repeats.trial), merits.size()));
  }
  const double merit = combined(merits, repeats.dates, true);
  const double peak = trials_[repeats.trial].peak;
  double arch = is_higher_better_ ? merit / peak : peak / merit;
  if (!options_.has("peak")) {
    arch = combined(repeats.fractions, repeats.dates, false);
  } else if (std::isnan(peak) && !merits.empty()) {
    options_.fail("peak", describe(repeats.trial) + " has a result but no peak");
  }
  results_.push_back({repeats.trial, merits.size(), merit, arch});
}

void Study::finish(NodeId node) {
  const auto id = [&](const Result& result, std::size_t which) {
    return trials_[result.trial].id[which];
  };
  std::size_t rows = cascade_.table().rows;
  std::uint32_t application = kNone;
  for (const Result& result : results_) {
    best_[id(result, kPlatform)] = NAN;
    rows += id(result, kApplication) != application ? platforms_[id(result, kProblem)].size() : 0;
    application = id(result, kApplication);
  }
  constexpr std::size_t kMostRows = 50'000'000;
  if (rows > kMostRows) {
    throw UsageError(
        "nodes times applications times platforms exceeds the limit of 50,000,000 rows "
        "on a rank; keep fewer nodes, or name keys with fewer values");
  }
  for (const Result& result : results_) {
    double& best = best_[id(result, kPlatform)];
    best = is_higher_better_ ? std::fmax(best, result.merit) : std::fmin(best, result.merit);
  }
  for (auto first = results_.begin(); first != results_.end();) {
    const auto last = std::find_if(first, results_.end(), [&](const Result& result) {
      return id(result, kApplication) != id(*first, kApplication);
    });
    add_application(node, {first, last});
    first = last;
  }
  results_.clear();
}

void Study::add_application(NodeId node, std::span<const Result> results) {
  const Trial& first = trials_[results[0].trial];
  const std::vector<std::uint32_t>& platforms = platforms_[first.id[kProblem]];
  std::vector<Result> on(platforms.size(), {kNone, 0, NAN, NAN});
  std::vector<double> efficiencies(platforms.size(), 0);
  std::vector<double> arch_efficiencies(platforms.size(), 0);
  // A kernel that ran but has no roof has no architectural efficiency, as against one of 0.
  bool has_arch = has_arch_;
  for (const Result& result : results) {
    const std::uint32_t platform = trials_[result.trial].id[kPlatform];
    const auto at =
        std::lower_bound(platforms.begin(), platforms.end(), platform) - platforms.begin();
    on[at] = result;
    if (result.merit > 0) {
      efficiencies[at] =
          is_higher_better_ ? result.merit / best_[platform] : best_[platform] / result.merit;
      has_arch &= !std::isnan(result.arch);
      arch_efficiencies[at] = std::isnan(result.arch) ? 0 : result.arch;
    }
  }
  const Cascade app(efficiencies);
  const Cascade arch(arch_efficiencies);
  const Datum where = only_if(node != kNone, node);
  const std::string& problem = labels_[kProblem][first.id[kProblem]];
  const std::string& application = labels_[kApplication][first.id[kApplication]];
  std::string unsupported;
  for (const Row at : app.order) {
    const std::string& platform = labels_[kPlatform][platforms[at]];
    const bool is_rated = has_arch_ && (app.rank[at] == 0 || !std::isnan(on[at].arch));
    cascade_.add({where, problem, application, platform, on[at].count, on[at].merit,
                  efficiencies[at], only_if(app.rank[at] > 0, app.rank[at]), app.pp_best[at],
                  only_if(is_rated, arch_efficiencies[at]),
                  only_if(has_arch && arch.rank[at] > 0, arch.rank[at]),
                  only_if(has_arch, arch.pp_best[at])});
    constexpr std::size_t kLongestList = 200;
    if (app.rank[at] == 0 && !unsupported.ends_with("; ...")) {
      unsupported.append(unsupported.empty() ? "" : "; ")
          .append(unsupported.size() < kLongestList ? platform : "...");
    }
  }
  const double divergence = divergences_[results[0].trial];
  overall_.add({where, problem, application, platforms.size(), app.supported, app.pp(),
                app.pp_supported, only_if(has_arch, arch.pp()),
                only_if(has_arch, arch.pp_supported), divergence, 1 - divergence, unsupported});
}

void Study::write(Workspace& workspace, const std::string& unit, bool has_nodes) {
  std::array tables{overall_.take(), cascade_.take()};
  const std::span<const Cell> shares = tables[1].at("arch_efficiency").cells();
  const std::uint64_t above = workspace.ranks().sum(static_cast<std::uint64_t>(
      std::ranges::count_if(shares, [](Cell share) { return share.real() > 1; })));
  if (above > 0 && workspace.ranks().is_root()) {
    log_warning(
        fmt::format("architectural efficiency is above 1 in {}, and stays so; is a peak too "
                    "low, or in another unit?",
                    counted(above, "row")));
  }
  for (Table& table : tables) {
    table.columns.erase(table.columns.begin(), table.columns.begin() + (has_nodes ? 0 : 1));
    for (TableColumn& column : table.columns) {
      column.field.unit = column.field.name == "fom" ? unit : "";
    }
  }
  workspace.set_table(options_.text("name"), std::move(tables[0]));
  workspace.set_table(options_.text("name") + "_cascade", std::move(tables[1]));
}

}  // namespace coppice
