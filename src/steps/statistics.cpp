#include "coppice/steps/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace coppice {
namespace {

Field field_of(const MetricColumn& metric, const Statistic& statistic, Combine over_ranks) {
  Field field = field_of(metric);
  field.name += "_" + statistic.name;
  field.statistic = statistic.name;
  field.combine = name_of(over_ranks);
  field.weight = field.additive = "";
  if (statistic.unit == UnitRule::none) {
    field.unit = "";
  } else if (statistic.unit == UnitRule::squared && !field.unit.empty()) {
    field.unit =
        (field.unit.find('/') == std::string::npos ? field.unit : "(" + field.unit + ")") + "^2";
  }
  return field;
}

/// One statistic of all samples.
struct Outcomes {
  Buffer<double> rounded;
  std::vector<std::optional<Cell>> exact;  // Empty unless it is an integer.
};

Column column_of(const Communicator& ranks, const Outcomes& outcomes, Type type) {
  Column exact(type, outcomes.rounded.size());
  for (std::size_t sample = 0; sample < outcomes.exact.size(); ++sample) {
    if (outcomes.exact[sample]) {
      exact.put(sample, *outcomes.exact[sample]);
    }
  }
  Column rounded = Column::of_reals(outcomes.rounded);
  return type != Type::real && !ranks.any(exact.count() < rounded.count()) ? exact : rounded;
}

}  // namespace

std::vector<TableColumn> compute_statistics(const Workspace& workspace, const Samples& samples,
                                            const MetricColumn& metric,
                                            std::span<const Statistic> statistics) {
  const ColumnView values = samples.values(metric);
  const Type type = values->type() == Type::boolean ? Type::natural : values->type();
  const auto type_of = [&](const Statistic& statistic) {
    if (statistic.name == "count") {
      return Type::integer;
    }
    return statistic.exact != nullptr ? type : Type::real;
  };
  std::vector<Outcomes> outcomes(statistics.size());
  for (std::size_t index = 0; index < statistics.size(); ++index) {
    outcomes[index].rounded.assign(samples.size(), NAN);
    outcomes[index].exact.resize(type_of(statistics[index]) != Type::real ? samples.size() : 0);
  }

  std::vector<Sample> workers(workspace.team.threads);
  samples.for_ranges([&](std::size_t first, std::size_t last, unsigned worker) {
    Sample& sample = workers[worker];
    for (std::size_t at = first; at < last; ++at) {
      sample.assign(samples.cells(*values, at), type);
      for (std::size_t index = 0; index < statistics.size(); ++index) {
        const Statistic& statistic = statistics[index];
        Outcomes& outcome = outcomes[index];
        if (!outcome.exact.empty() && statistic.exact == nullptr) {
          outcome.exact[at] = Cell{sample.size()};
        } else if (sample.size() > 0) {
          outcome.rounded[at] = statistic.compute(sample);
          if (!outcome.exact.empty()) {
            outcome.exact[at] = (sample.*statistic.exact)();
          }
        }
      }
    }
  });

  std::vector<TableColumn> columns;
  for (std::size_t index = 0; index < statistics.size(); ++index) {
    columns.push_back({field_of(metric, statistics[index], samples.over_ranks()),
                       column_of(workspace.ranks(), outcomes[index], type_of(statistics[index]))});
  }
  return columns;
}

Statistic reduction_of(const Options& options) {
  options.choice("reduce", {"mean", "median", "min", "max", "sum"});
  return find_statistic(options.text("reduce"));
}

std::vector<Statistic> statistics_of(const Options& options, std::vector<Statistic> chosen) {
  for (const std::string& name : options.texts("functions")) {
    Statistic statistic = options.blaming("functions", [&] { return find_statistic(name); });
    if (std::none_of(chosen.begin(), chosen.end(),
                     [&](const Statistic& other) { return other.name == statistic.name; })) {
      chosen.push_back(std::move(statistic));
    }
  }
  return chosen;
}

}  // namespace coppice
