#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/steps/analysis.hpp"
#include "coppice/steps/key_numbers.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/verdict.hpp"
#include "steps/default_metrics.hpp"
#include "steps/portability/results_file.hpp"

namespace coppice {
namespace {

void study_file(const Options& options, const ResultsFile& file, const Coverage& coverage,
                Workspace& workspace) {
  Study study(options, {}, file.records, coverage, is_higher_better(options, ""));
  workspace.ranks().on_root([&] {
    const Buffer<std::uint32_t>& trial_of = study.grouping().group_of;
    Buffer<Row> order = identity_order(trial_of.size());
    std::erase_if(order, [&](Row record) { return trial_of[record] == kNone; });
    std::stable_sort(order.begin(), order.end(),
                     [&](Row left, Row right) { return trial_of[left] < trial_of[right]; });
    std::vector<double> merits;
    std::vector<double> dates;
    for (std::size_t at = 0; at < order.size();) {
      const std::uint32_t trial = trial_of[order[at]];
      merits.clear();
      dates.clear();
      for (; at < order.size() && trial_of[order[at]] == trial; ++at) {
        if (!std::isnan(file.merits[order[at]])) {
          merits.push_back(file.merits[order[at]]);
          dates.push_back(file.dates.empty() ? 0 : file.dates[order[at]]);
        }
      }
      study.add({trial, merits, dates});
      if (at == order.size() || study.problem_of(trial_of[order[at]]) != study.problem_of(trial)) {
        study.finish(kNone);
      }
    }
  });
  study.write(workspace, "", false);
}

Records records_of(const Options& options, const Workspace& workspace) {
  const auto column_of = [&](std::string_view option, const std::string& key) {
    return options.blaming(option, [&] { return metadata_named(workspace.ensemble, key); });
  };
  Records records{workspace.ensemble.profiles()};
  for (std::size_t projection = 0; projection < 3; ++projection) {
    const std::string_view option = kProjections[projection];
    Mask is_named(records.size);
    for (const std::string& key : options.texts(option)) {
      const Column& column = records.projections[projection].emplace_back(column_of(option, key));
      for (std::size_t index = 0; index < column.count(); ++index) {
        is_named[column.row_of(index)] = 1;
      }
    }
    const std::uint64_t lacking =
        workspace.ranks().sum(static_cast<std::uint64_t>(std::ranges::count(is_named, 0)));
    if (projection > 0 && lacking > 0 && workspace.ranks().is_root()) {
      log_warning(fmt::format("left out {} that name no {}", counted(lacking, "profile"), option));
    }
  }
  if (const std::string key = peak_key_of(options); !key.empty()) {
    records.peak = column_of("peak", key);
  }
  if (options.has("coverage")) {
    records.coverage_key = column_of("coverage_key", options.text("coverage_key"));
  }
  return records;
}

/// Collective. The fractions in a roofline's table, each in the first row of its node and profile.
MetricColumn roofline_fractions(const Options& options, const Workspace& workspace) {
  const NamedTable* named = workspace.find_table(options.text("roofline"));
  if (named == nullptr || named->former_tree || !named->table.find("fraction") ||
      !named->table.find("node") || !named->table.find("profile")) {
    options.fail("roofline",
                 in_quotes(options.text("roofline")) +
                     " is not the table of a roofline step; put one just before this step");
  }
  const Ensemble& ensemble = workspace.ensemble;
  const std::vector<std::uint64_t> firsts = workspace.ranks().all_gather(ensemble.first_profile);
  Buffer<std::uint32_t> owners = ids_of(named->table.at("profile"));
  Buffer<Row> cuts(firsts.size() + 1, 0);
  for (std::uint32_t& owner : owners) {
    owner = static_cast<std::uint32_t>(std::upper_bound(firsts.begin(), firsts.end(), owner) -
                                       firsts.begin() - 1);
    ++cuts[owner + 1];
  }
  std::partial_sum(cuts.begin(), cuts.end(), cuts.begin());
  Buffer<Row> order = identity_order(owners.size());
  sort_rows(order, owners);
  const auto brought = [&](std::string_view column) {
    return workspace.ranks().exchange(gather(named->table.at(column), order), cuts);
  };
  const Buffer<NodeId> nodes = ids_of(brought("node"));
  const Buffer<ProfileId> profiles = ids_of(brought("profile"));
  const Buffer<double> fractions = brought("fraction").reals();

  const Measurements& perf = ensemble.perf();
  const Runs offsets = node_offsets(perf.node, perf.tree.size());
  Buffer<double> values(perf.rows(), NAN);
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const ProfileId profile = profiles[index] - ensemble.first_profile;
    const ProfileId* last = perf.profile.data() + offsets[nodes[index] + 1];
    const ProfileId* row =
        std::lower_bound(perf.profile.data() + offsets[nodes[index]], last, profile);
    if (row != last && *row == profile) {
      values[row - perf.profile.data()] = fractions[index];
    }
  }
  return {{.name = "fraction", .combine = Combine::max}, "fraction", Column::of_reals(values)};
}

/// Collective. Names the first node at which a figure of merit could not be used.
void warn_of_unusable(const Workspace& workspace, const Column& places,
                      const MetricColumn& metric) {
  const Column all = workspace.ranks().all_gather(places);
  if (all.size() > 0 && workspace.ranks().is_root()) {
    log_warning(
        fmt::format("{} is not above 0 at {}; that node and problem have no portability{}",
                    in_quotes(metric.label), all.text_of(all.cells()[0]),
                    all.size() > 1 ? fmt::format(", nor have {} more", all.size() - 1) : ""));
  }
}

void study_profiles(const Options& options, const Coverage& coverage, Workspace& workspace) {
  const std::vector<MetricColumn>& metrics = workspace.ensemble.perf().metrics;
  const MetricColumn& metric = options.blaming("fom", [&]() -> const MetricColumn& {
    if (options.has("fom")) {
      return metric_named(metrics, options.text("fom"));
    }
    // A platform whose time has another name would count as unsupported.
    const std::vector<const MetricColumn*> times = default_metrics(workspace);
    if (times.size() > 1) {
      throw UsageError(fmt::format(
          "some profiles have their time as {} and others as {}; name one as 'fom', or join them "
          "with `derive` and coalesce",
          in_quotes(times[0]->label), in_quotes(times[1]->label)));
    }
    return *times[0];
  });
  Study study(options, workspace.ranks(), records_of(options, workspace), coverage,
              is_higher_better(options, metric.metric.unit) &&
                  (options.has("better") || seems_like_a_gain(metric)));
  const Samples samples(workspace, study.grouping(), over_ranks_of(options));
  const ColumnView merits = samples.values(metric);
  const MetricColumn roofline =
      options.has("roofline") ? roofline_fractions(options, workspace) : MetricColumn();
  const ColumnView fractions =
      options.has("roofline") ? samples.values(roofline) : borrow(roofline.values);
  Buffer<double> dates;
  if (options.has("date")) {
    const Buffer<double> of_profile =
        options.blaming("date", [&] { return key_numbers(workspace, options.text("date")); });
    const ColumnView profiles = samples.profiles();
    for (const Cell profile : profiles->cells()) {
      dates.push_back(of_profile[profile.id()]);
    }
  }

  const bool may_be_zero = merits_are_shares(options);
  Column unusable(Type::text);
  workspace.ranks().together([&] {
    std::array<std::vector<double>, 3> values;  // As in Repeats.
    bool is_usable = true;
    bool has_merit = false;
    for (std::size_t sample = 0; sample < samples.size(); ++sample) {
      const NodeId node = samples.node(sample);
      const std::uint32_t trial = samples.group(sample);
      std::ranges::for_each(values, &std::vector<double>::clear);
      std::size_t index = merits->count_before(samples.first_row(sample));
      for (const Cell cell : samples.cells(*merits, sample)) {
        const Row row = merits->row_of(index++);
        const double merit = cell.as_real(merits->type());
        if (is_usable && (merit < 0 || (merit == 0 && !may_be_zero) || std::isinf(merit))) {
          is_usable = false;
          unusable.push_text(fmt::format("{} in {}",
                                         in_quotes(workspace.ensemble.perf().tree.path(node)),
                                         study.describe(trial)));
        }
        if (!dates.empty() && std::isnan(dates[row])) {
          continue;
        }
        has_merit = true;
        values[0].push_back(merit);
        if (!dates.empty()) {
          values[1].push_back(dates[row]);
        }
        if (const auto fraction = fractions->count() > 0 ? fractions->at(row) : std::nullopt) {
          values[2].push_back(fraction->real());
        }
      }
      study.add({trial, values[0], values[1], values[2]});
      if (sample + 1 == samples.size() || samples.node(sample + 1) != node ||
          study.problem_of(samples.group(sample + 1)) != study.problem_of(trial)) {
        is_usable&& has_merit ? study.finish(node) : study.discard();
        is_usable = true;
        has_merit = false;
      }
    }
  });
  warn_of_unusable(workspace, unusable, metric);
  study.write(workspace, metric.metric.unit, true);
}

Work prepare(const Options& options) {
  over_ranks_of(options);
  const auto refuse = [&](bool is_wrong, std::string_view key, const char* why) {
    if (is_wrong && options.has(key)) {
      options.fail(key, fmt::format("'{}' {}", key, why));
    }
  };
  repeat_rule_of(options);
  refuse(lowered(options.text("repeats")) != "latest", "date", "needs repeats = \"latest\"");
  refuse(options.has("peak"), "roofline",
         "and 'peak' both give the architectural efficiency; keep one");
  refuse(options.has("file"), "roofline", "is about profiles, and does not go with 'file'");
  refuse(!options.has("file"), "wide", "describes a CSV file; name one with 'file'");
  refuse(options.has("wide"), "fom", "has no use in a wide table, all of whose cells are results");
  refuse(!options.has("coverage"), "coverage_key", "needs 'coverage'");
  refuse(options.setting("peak").form == Setting::Form::list, "peak",
         "is a number, a name, or a table such as { alder = 200, birch = 900 }");
  for (const std::string_view key : {"application", "platform"}) {
    refuse(options.texts(key).empty(), key, "needs at least one name");
  }
  if (options.has("file") || options.has("better")) {
    is_higher_better(options, "");
  }
  const auto coverage = std::make_shared<Coverage>();
  if (options.has("coverage")) {
    options.blaming("coverage", [&] { coverage->read(options.path("coverage")); });
  }
  if (!options.has("file")) {
    return [=](Workspace& workspace) { study_profiles(options, *coverage, workspace); };
  }
  const auto file = std::make_shared<const ResultsFile>(options);
  return [=](Workspace& workspace) { study_file(options, *file, *coverage, workspace); };
}

}  // namespace

Op portability_op() {
  using Form = Option::Form;
  return {
      .name = "portability",
      .summary = "efficiency, performance portability and code divergence over platforms",
      .effect = Op::Effect::table,
      .options =
          {{"application", Form::texts, "application",
            "the keys or columns that name an implementation"},
           {"platform", Form::texts, "platform", "those that name a platform"},
           {"problem", Form::texts, "", "those that name a problem; each is studied by itself"},
           {"fom", Form::text, "", "the figure of merit; inclusive time, or a file's column fom"},
           {"better", Form::text, "", "lower or higher; needed unless the unit tells"},
           {"repeats", Form::text, "",
            "what repeats that differ become: best, latest, mean, median or sum"},
           {"date", Form::text, "",
            "the key or column that says which is latest; else the last is"},
           {"platforms", Form::texts, "",
            "the platforms that count; else all that a problem ran on"},
           {"peak", Form::any, "",
            "the best possible figure: a number, a key or column, or a table by platform"},
           {"roofline", Form::text, "", "instead of a peak, the table of a roofline step"},
           {"coverage", Form::text, "", "a CSV file of coverage, or a folder of KEY.json files"},
           {"coverage_key", Form::text, "coverage_key",
            "the key or column that names a run's coverage"},
           {"file", Form::text, "", "a CSV file of results, to study in place of the profiles"},
           {"wide", Form::text, "", "application or platform, if the file has a column for each"},
           {"decimal", Form::text, "auto", "the file's decimal mark: \".\" or \",\""},
           kOverRanksOption},
      .details =
          "Writes a row for each node, problem and application: platforms, supported, pp (0 if a "
          "platform is not supported), pp_supported, arch_pp, arch_pp_supported, divergence, "
          "convergence and unsupported. NAME_cascade has a row for each platform too, the best "
          "first: n, fom, efficiency, rank, pp_best (over the platforms down to this one), "
          "arch_efficiency, arch_rank and arch_pp_best. With 'file' there is no column node, and "
          "the job needs no input.",
      .example = R"(application = "tuning"
platform = "problem_size"
repeats = "median")",
      .prepare = prepare,
      .more_tables = {"_cascade"},
  };
}

}  // namespace coppice
