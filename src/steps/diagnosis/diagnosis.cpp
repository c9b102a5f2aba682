#include "steps/diagnosis/diagnosis.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>

#include "coppice/model/lineage.hpp"
#include "coppice/model/units.hpp"

namespace coppice {
namespace {

/// Calls `visit(row, value)` for each value of a metric, if there is such a metric.
template <class Visit>
void for_values(const MetricColumn* metric, const Visit& visit) {
  if (metric != nullptr) {
    const Column& column = metric->values;
    const Unit unit = parse_unit(metric->metric.unit);
    for (std::size_t index = 0; index < column.count(); ++index) {
      visit(column.row_of(index), unit.to_base(column.cells()[index].as_real(column.type())));
    }
  }
}

class Diagnosis {
 public:
  Diagnosis(const Workspace& workspace, const Rules& rules)
      : ensemble_(workspace.ensemble),
        perf_(ensemble_.perf()),
        attributions_(rules.attribute(perf_.tree)),
        evidence_(ensemble_.profiles()),
        has_lanes_(perf_.axes[kRank].count() + perf_.axes[kThread].count() > 0) {
    const auto key = [](const Attribution& one) {
      return std::tuple(std::string_view(one.rule->family), one.activity,
                        std::string_view(one.rule->advice));
    };
    std::map<decltype(key(attributions_[0])), std::pair<std::uint32_t, const Rule*>> kinds;
    for (const Attribution& attribution : attributions_) {
      kinds[key(attribution)].second = attribution.rule;
    }
    for (auto& [name, kind] : kinds) {
      kind.first = static_cast<std::uint32_t>(kinds_.size());
      kinds_.push_back({kind.second, std::get<1>(name), 0});
    }
    for (NodeId node = 0; node < attributions_.size(); ++node) {
      kind_of_.push_back(kinds[key(attributions_[node])].first);
      is_nameless_.push_back(
          attributions_[node].activity == kUser && is_address(perf_.tree.name(node)) ? 1 : 0);
    }
    spent_.assign(evidence_.size() * kinds_.size(), 0);
  }

  /// Divides the time of each profile, by the first of the metrics that it has.
  void divide(std::span<const MetricColumn* const> metrics) {
    std::size_t left = evidence_.size();
    for (std::size_t index = 0; index < metrics.size() && left > 0; ++index) {
      const MetricColumn& metric = *metrics[index];
      const std::string& unit = units_.emplace_back(parse_unit(metric.metric.unit).base);
      Mask is_its(evidence_.size());
      std::size_t taken = 0;
      for_values(&metric, [&](Row row, double) {
        if (Evidence& evidence = of_row(row); evidence.metric.empty()) {
          evidence.metric = metric.label;
          evidence.unit = unit;
          is_its[perf_.profile[row]] = 1;
          ++taken;
        }
      });
      if (taken > 0) {
        add_own_times(metric, is_its);
      }
      left -= taken;
    }
    for (const auto& [lane, busy] : busy_) {
      Evidence& evidence = evidence_[std::get<0>(lane)];
      evidence.lanes += 1;
      evidence.busiest_lane = std::max(evidence.busiest_lane, busy);
    }
  }

  void add_vtune_split() {
    for (const auto& [name, member] :
         {std::pair("Effective Time", &Evidence::vtune_effective),
          {"Spin Time", &Evidence::vtune_spin},
          {"Overhead Time", &Evidence::vtune_overhead},
          {"Spin Time:Imbalance or Serial Spinning", &Evidence::vtune_imbalance},
          {"Spin Time:Lock Contention", &Evidence::vtune_contention}}) {
      for_values(metric_called(perf_, name), [&, sum = member](Row row, double value) {
        double& total = of_row(row).*sum;
        total = std::isnan(total) ? value : total + value;
      });
    }
  }

  /// From profiles that have reduced their ranks to a maximum and a mean.
  void add_uneven_nodes() {
    const MetricColumn* slowest = metric_called(perf_, "Max time/rank");
    const MetricColumn* mean = metric_called(perf_, "Avg time/rank");
    if (slowest == nullptr || mean == nullptr) {
      return;
    }
    const Buffer<double> means = mean->values.reals();
    const Unit unit = parse_unit(mean->metric.unit);
    for_values(slowest, [&](Row row, double value) {
      Evidence& evidence = of_row(row);
      const double excess = value - unit.to_base(means[row]);
      if (excess >= evidence.uneven.amount && evidence.metric.data() == mean->label.data() &&
          attributions_[perf_.node[row]].activity == kUser) {
        evidence.uneven = {perf_.tree.name(perf_.node[row]), excess};
      }
    });
  }

  void add_tasks(const MetricColumn* times, const MetricColumn* counts, const Column* threads) {
    if (times != nullptr && counts != nullptr) {
      const Buffer<double> count = counts->values.reals();
      for_values(times, [&](Row row, double time) {
        if (Evidence& evidence = of_row(row); time > evidence.task.amount && count[row] > 0) {
          evidence.task = {perf_.tree.name(perf_.node[row]), time};
          evidence.task_count = count[row];
        }
      });
    }
    const Buffer<double> numbers = threads == nullptr ? Buffer<double>() : threads->reals();
    for (std::size_t profile = 0; profile < numbers.size(); ++profile) {
      evidence_[profile].threads =
          numbers[profile] >= 1 && numbers[profile] < 1e9 ? numbers[profile] : NAN;
    }
  }

  void write(Workspace& workspace, const std::string& name, const Thresholds& thresholds) {
    Table callers = charge_callers();
    Rows profiles({{"profile", Type::profile},
                   {"metric", Type::text},
                   {"unit", Type::text},
                   {"total"},
                   {"user"},
                   {"waiting"},
                   {"overhead"},
                   {"unknown"},
                   {"runtime_share"},
                   {"user_at_most"},
                   {"vtune_effective"},
                   {"vtune_spin"},
                   {"vtune_overhead"},
                   {"imbalance"},
                   {"mean_task"},
                   {"threads"}});
    Rows families({{"profile", Type::profile},
                   {"family", Type::text},
                   {"class", Type::text},
                   {"time"},
                   {"share"}});
    Rows findings(finding_headings());
    std::vector<TimeSpent> spent;
    for (std::size_t profile = 0; profile < evidence_.size(); ++profile) {
      Evidence& seen = evidence_[profile];
      seen.profile = ensemble_.first_profile + profile;
      spent.clear();
      for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
        if (const double time = spent_[profile * kinds_.size() + kind]; time > 0) {
          spent.push_back({kinds_[kind].rule, kinds_[kind].activity, time});
          seen.by_activity[kinds_[kind].activity] += time;
        }
      }
      seen.spent = spent;
      const auto time = [&](double value) { return only_if(!seen.metric.empty(), value); };
      profiles.add({seen.profile, seen.metric, seen.unit, time(seen.total()),
                    time(seen.by_activity[kUser]), time(seen.by_activity[kWaiting]),
                    time(seen.by_activity[kOverhead]), time(seen.by_activity[kUnknown]),
                    seen.runtime() / seen.total(), time(seen.user_at_most()), seen.vtune_effective,
                    seen.vtune_spin, seen.vtune_overhead, seen.imbalance(), seen.mean_task(),
                    seen.threads});
      add_families(families, seen);
      add_findings(findings, seen, thresholds);
    }
    workspace.set_table(name, profiles.take());
    workspace.set_table(name + "_families", families.take());
    workspace.set_table(name + "_callers", std::move(callers));
    workspace.set_table(name + "_findings", findings.take());
  }

 private:
  Evidence& of_row(Row row) { return evidence_[perf_.profile[row]]; }

  std::int64_t place_on(Axis axis, Row row) const {
    return perf_.axes[axis].at(row).value_or(Cell{0}).integer();
  }

  void add_own_times(const MetricColumn& metric, const Mask& is_its) {
    Buffer<double> below;
    if (metric.metric.scope == Scope::inclusive) {
      const bool has_axes = has_lanes_ || perf_.axes[kStep].count() > 0;
      const Buffer<std::uint32_t> lanes = has_axes ? lanes_of(perf_) : Buffer<std::uint32_t>();
      const Buffer<Row> ancestors =
          ancestor_rows({perf_.tree, perf_.node, has_axes ? lanes : perf_.profile}, metric.values);
      below.assign(perf_.rows(), 0);
      for_values(&metric, [&](Row row, double value) {
        if (ancestors[row] != kNone) {
          below[ancestors[row]] += value;
        }
      });
    }
    auto lane = busy_.begin();
    for_values(&metric, [&](Row row, double value) {
      const ProfileId profile = perf_.profile[row];
      const NodeId node = perf_.node[row];
      // Means over different ranks can leave a parent with less than its children.
      const double time = std::max(0.0, value - (below.empty() ? 0 : below[row]));
      if (is_its[profile] == 0 || !std::isfinite(time)) {
        return;
      }
      const Attribution& attribution = attributions_[node];
      const bool is_runtime = attribution.activity == kWaiting || attribution.activity == kOverhead;
      spent_[profile * kinds_.size() + kind_of_[node]] += time;
      if (is_nameless_[node] != 0) {
        evidence_[profile].nameless += time;
      }
      if (is_runtime && attribution.caller != kNone && time > 0) {
        charged_profile_.push_back(profile);
        charged_node_.push_back(node);
        charged_time_.push_back(time);
      }
      if (has_lanes_) {
        // A node's rows go through the lanes in order, so the next is the likeliest.
        lane = busy_.try_emplace(lane, {profile, place_on(kRank, row), place_on(kThread, row)});
        (lane++)->second += is_runtime ? 0 : time;
      }
    });
  }

  Table charge_callers() {
    Buffer<NodeId> caller(charged_node_.size());
    std::transform(charged_node_.begin(), charged_node_.end(), caller.begin(),
                   [&](NodeId node) { return attributions_[node].caller; });
    Buffer<Row> order = identity_order(caller.size());
    sort_rows(order, caller);
    sort_rows(order, charged_profile_);
    Rows rows({{"profile", Type::profile}, {"node", Type::node}, {"waiting"}, {"overhead"}});
    for (std::size_t at = 0; at < order.size();) {
      const ProfileId profile = charged_profile_[order[at]];
      const NodeId node = caller[order[at]];
      std::array<double, 4> time{};
      for (;
           at < order.size() && charged_profile_[order[at]] == profile && caller[order[at]] == node;
           ++at) {
        time[attributions_[charged_node_[order[at]]].activity] += charged_time_[order[at]];
      }
      rows.add({ensemble_.first_profile + profile, node, time[kWaiting], time[kOverhead]});
      if (Culprit& most = evidence_[profile].caller;
          time[kWaiting] + time[kOverhead] > most.amount) {
        most = {perf_.tree.name(node), time[kWaiting] + time[kOverhead]};
      }
    }
    return rows.take();
  }

  /// Rules of one family and class that differ in their advice share a row.
  static void add_families(Rows& rows, const Evidence& seen) {
    for (auto part = seen.spent.begin(); part != seen.spent.end();) {
      const TimeSpent& first = *part;
      double time = 0;
      for (; part != seen.spent.end() && part->activity == first.activity &&
             part->rule->family == first.rule->family;
           ++part) {
        time += part->time;
      }
      rows.add({seen.profile, first.rule->family, kActivityNames[first.activity], time,
                time / seen.total()});
    }
  }

  const Ensemble& ensemble_;
  const Measurements& perf_;
  std::vector<Attribution> attributions_;  // For each node; likewise the next two.
  std::vector<std::uint32_t> kind_of_;
  Mask is_nameless_;
  std::vector<TimeSpent> kinds_;
  Buffer<double> spent_;  // For each profile and kind.
  std::vector<Evidence> evidence_;
  std::deque<std::string> units_;
  bool has_lanes_;
  std::map<std::tuple<ProfileId, std::int64_t, std::int64_t>, double> busy_;
  Buffer<std::uint32_t> charged_profile_, charged_node_;
  Buffer<double> charged_time_;
};

}  // namespace

const MetricColumn* metric_called(const Measurements& perf, std::string_view name) {
  const auto found = std::find_if(perf.metrics.begin(), perf.metrics.end(), [&](const auto& one) {
    return one.label == name || one.metric.name == name || one.metric.alias == name;
  });
  return found == perf.metrics.end() ? nullptr : &*found;
}

void diagnose(Workspace& workspace, const std::string& name, const DiagnosisInputs& inputs,
              const Rules& rules, const Thresholds& thresholds) {
  Diagnosis diagnosis(workspace, rules);
  diagnosis.divide(inputs.times);
  diagnosis.add_vtune_split();
  diagnosis.add_uneven_nodes();
  diagnosis.add_tasks(inputs.task_time, inputs.task_count, inputs.threads);
  diagnosis.write(workspace, name, thresholds);
}

}  // namespace coppice
