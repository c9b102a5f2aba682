#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/formats/format.hpp"
#include "coppice/ingest/input.hpp"
#include "coppice/io/file.hpp"
#include "coppice/parallel/serialize.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/steps/op.hpp"
#include "steps/kernel_names.hpp"

namespace coppice {
namespace {

constexpr std::size_t kLongestReport = std::size_t{1} << 30U;
constexpr const char* kLaunches = "launches";

/// A metric's name and unit.
using Quantity = std::pair<std::string, std::string>;

/// The kernels of one file.
struct Report {
  std::vector<Code> kernels;
  std::map<Quantity, std::vector<double>> means;  ///< For each kernel, over its launches.
};

Measurements read_launches(const Options& options, const std::string& path) {
  const auto format = std::find_if(formats().begin(), formats().end(),
                                   [](const Format& known) { return known.name == "ncu"; });
  try {
    std::string text = read_text(path, kLongestReport);
    const std::size_t size = text.size();
    text.resize(size + FileReader::kPadding);
    EnsembleBuilder builder;
    format->make_reader(builder, {})->read({text.data(), size}, {.path = path});
    return std::move(std::move(builder).take().perf());
  } catch (const InputError& error) {
    options.fail(options.one_of({"file", "key"}),
                 Rejection{path, error.line(), error.what()}.message());
  }
}

Report read_report(const Options& options, const std::string& path, KernelNames& names) {
  const Measurements launches = read_launches(options, path);
  Report report;
  for (NodeId node = 0; node < launches.tree.size(); ++node) {
    report.kernels.push_back(names.add(launches.tree.name(node)));
  }
  std::vector<double>& counts = report.means[{kLaunches, ""}];
  counts.resize(report.kernels.size());
  for (const NodeId node : launches.node) {
    ++counts[node];
  }
  for (const auto& [metric, label, values] : launches.metrics) {
    std::vector<double> sums(report.kernels.size());
    std::vector<double> terms(report.kernels.size());
    for (std::size_t index = 0; index < values.count(); ++index) {
      sums[launches.node[values.row_of(index)]] += values.cells()[index].real();
      ++terms[launches.node[values.row_of(index)]];
    }
    std::transform(sums.begin(), sums.end(), terms.begin(), sums.begin(), std::divides());
    if (values.count() > 0) {
      report.means[{metric.name, metric.unit}] = std::move(sums);
    }
  }
  return report;
}

/// The file for each of this rank's profiles; empty for none.
std::vector<std::string> paths_of(const Options& options, const Ensemble& ensemble) {
  if (options.has("file")) {
    return {ensemble.profiles(), options.path("file")};
  }
  const Column& names = options.blaming(
      "key", [&]() -> const Column& { return metadata_named(ensemble, options.text("key")); });
  std::vector<std::string> paths(ensemble.profiles());
  for (std::size_t index = 0; index < names.count(); ++index) {
    const Row profile = names.row_of(index);
    paths[profile] = path_from(folder_of(origin_at(ensemble.origins, profile).path),
                               names.text_of(names.cells()[index]));
  }
  return paths;
}

/// Which kernel of which report each row gets. A profile is matched on its own kernels alone.
class Matches {
 public:
  void find(const Options& options, const Ensemble& ensemble) {
    const Measurements& perf = ensemble.perf();
    name_of_.assign(perf.tree.size(), kNone);
    for (NodeId node = 0; node < perf.tree.size(); ++node) {
      if (const Frame frame = perf.tree.frame(node); frame.type == "kernel") {
        name_of_[node] = names_.add(frame.name);
      }
    }
    std::vector<std::vector<Launched>> rows_of(ensemble.profiles());
    for (Row row = 0; row < perf.rows(); ++row) {
      if (const Code name = name_of_[perf.node[row]]; name != kNone) {
        rows_of[perf.profile[row]].push_back({row, name});
      }
    }
    // No more names are of Caliper's than there are nodes.
    place_of_.assign(perf.tree.size(), kNone);
    kernel_of_.assign(perf.rows(), kNone);
    const std::vector<std::string> paths = paths_of(options, ensemble);
    for (std::size_t profile = 0; profile < paths.size(); ++profile) {
      report_of_.push_back(paths[profile].empty() ? kNone : report_at(options, paths[profile]));
      if (report_of_.back() != kNone) {
        match(rows_of[profile], reports_[report_of_.back()]);
      }
    }
  }

  Column values(const Measurements& perf, const Quantity& quantity) const {
    std::vector<const double*> means;
    for (const Report& report : reports_) {
      const auto found = report.means.find(quantity);
      means.push_back(found != report.means.end() ? found->second.data() : nullptr);
    }
    Column column;
    column.reserve(count);
    for (Row row = 0; row < kernel_of_.size(); ++row) {
      const Row kernel = kernel_of_[row];
      if (const double* its = kernel != kNone ? means[report_of_[perf.profile[row]]] : nullptr;
          its != nullptr && !std::isnan(its[kernel])) {
        column.put(row, Cell::of_real(its[kernel]));
      }
    }
    return column;
  }

  std::size_t count = 0;  ///< Of the rows that have a match.
  std::set<Quantity> quantities;
  std::set<std::string, std::less<>> unmatched;

 private:
  struct Launched {
    Row row;
    Code name;
  };

  std::uint32_t report_at(const Options& options, const std::string& path) {
    const Code report = paths_.intern(path);
    if (report == reports_.size()) {
      for (const auto& entry : reports_.emplace_back(read_report(options, path, names_)).means) {
        quantities.insert(entry.first);
      }
    }
    return report;
  }

  void match(std::span<const Launched> rows, const Report& report) {
    std::vector<Code> distinct;
    for (const auto [row, name] : rows) {
      if (place_of_[name] == kNone) {
        place_of_[name] = static_cast<Row>(distinct.size());
        distinct.push_back(name);
      }
    }
    const std::vector<std::uint32_t> kernels = names_.match(distinct, report.kernels);
    for (const auto [row, name] : rows) {
      kernel_of_[row] = kernels[place_of_[name]];
      count += kernel_of_[row] != kNone ? 1 : 0;
    }
    for (const Code name : distinct) {
      if (kernels[std::exchange(place_of_[name], kNone)] == kNone &&
          !unmatched.contains(names_.text(name))) {
        unmatched.emplace(names_.text(name));
      }
    }
  }

  KernelNames names_;
  std::vector<Code> name_of_;  // For each node that is a kernel.
  std::vector<Row> place_of_;  // For each name, among those of the profile being matched.
  Dictionary paths_;           // Its codes index `reports_`.
  std::vector<Report> reports_;
  std::vector<std::uint32_t> report_of_;  // For each profile.
  Buffer<std::uint32_t> kernel_of_;       // For each row.
};

/// The quantities that the step asks for, each with the name of its new metric.
std::map<Quantity, std::string> chosen(const Options& options, const std::set<Quantity>& all) {
  std::vector<std::string> names;
  std::transform(all.begin(), all.end(), std::back_inserter(names),
                 [](const Quantity& quantity) { return quantity.first; });
  std::map<Quantity, std::string> labels;
  for (const std::string& name : options.has("metrics") ? options.texts("metrics") : names) {
    const auto [first, last] = std::equal_range(names.begin(), names.end(), name);
    if (first == last) {
      options.fail("metrics", unknown_name("metric", name, names));
    }
    for (auto one = all.lower_bound({name, ""}); one != all.end() && one->first == name; ++one) {
      labels[*one] =
          options.text("prefix") + name + (last - first > 1 ? " [" + one->second + "]" : "");
    }
  }
  return labels;
}

void attach(const Options& options, Workspace& workspace) {
  const Communicator& ranks = workspace.ranks();
  Matches matches;
  ranks.together([&] { matches.find(options, workspace.ensemble); });
  const auto unite = [](auto& own, auto other) { own.merge(other); };
  all_reduce(ranks, matches.quantities, unite);
  all_reduce(ranks, matches.unmatched, unite);
  if (!ranks.any(matches.count > 0)) {
    options.fail("", matches.unmatched.empty()
                         ? "no profile has both a file and GPU kernels; record them with "
                           "CALI_CONFIG=cuda-activity-profile"
                         : "no kernel of the profiles, such as " +
                               in_quotes(*matches.unmatched.begin()) + ", is in the file");
  }
  if (!matches.unmatched.empty() && ranks.is_root()) {
    log_warning(fmt::format("attach_ncu found no single match for {}, such as {}",
                            counted(matches.unmatched.size(), "kernel"),
                            in_quotes(*matches.unmatched.begin())));
  }
  for (const auto& [quantity, label] : chosen(options, matches.quantities)) {
    add_metric(workspace,
               {.name = label,
                .unit = quantity.second,
                .scope = Scope::neither,
                .combine = Combine::mean,
                .additive = false},
               matches.values(workspace.ensemble.perf(), quantity));
  }
}

Work prepare(const Options& options) {
  options.one_of({"file", "key"});
  return [options](Workspace& workspace) { attach(options, workspace); };
}

}  // namespace

Op attach_ncu_op() {
  return {
      .name = "attach_ncu",
      .summary = "add the metrics of Nsight Compute to the GPU kernels of Caliper profiles",
      .effect = Op::Effect::ensemble,
      .options = {{"file", Option::Form::text, "", "what `ncu --csv` printed, for all profiles"},
                  {"key", Option::Form::text, "",
                   "or a metadata key that names each profile's file, from the profile's folder"},
                  {"metrics", Option::Form::texts, "", "those to add; all if none is named"},
                  {"prefix", Option::Form::text, "", "put before their names"}},
      .details =
          "Each node of the type kernel gets the mean over the launches of the kernel with its "
          "name, and their number as 'launches'. The file has no call paths, so a kernel on "
          "several "
          "gets the same values on each, and they do not add up across nodes. Names match despite "
          "the two tools' ways to spell C++; a kernel with no single match is left out, with a "
          "warning.",
      .example = R"x(file = "ncu.csv"
metrics = ["dram__bytes.sum", "launches"])x",
      .prepare = prepare,
  };
}

}  // namespace coppice
