#include "formats/cali/metrics.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "coppice/core/text.hpp"

namespace coppice::cali {
namespace {

struct Operator {
  std::string_view name;
  Combine combine;
  bool inclusive;
  bool keeps_unit;
};

constexpr std::array<Operator, 15> kOperators{{
    {"sum", Combine::sum, false, true},
    {"inclusive", Combine::sum, true, true},
    {"scale", Combine::sum, false, false},
    {"iscale", Combine::sum, true, false},
    {"percent_total", Combine::sum, false, false},
    {"ipercent_total", Combine::sum, true, false},
    {"min", Combine::min, false, true},
    {"imin", Combine::min, true, true},
    {"max", Combine::max, false, true},
    {"imax", Combine::max, true, true},
    {"avg", Combine::mean, false, true},
    {"ratio", Combine::mean, false, false},
    {"iratio", Combine::mean, true, false},
    {"any", Combine::first, false, true},
    {"variance", Combine::none, false, false},
}};

/// Quantities that are levels or clock readings, not amounts, by the start of their name.
constexpr std::array<std::pair<std::string_view, Combine>, 22> kGauges{{
    {"memstat.", Combine::max},
    {"mem.active", Combine::max},
    {"mem.data", Combine::max},
    {"mem.vm", Combine::max},
    {"mhwm", Combine::max},
    {"alloc.region.highwatermark", Combine::max},
    {"alloc.tally", Combine::max},
    {"umpire.", Combine::max},
    {"loop.iterations", Combine::max},  // Each record of a snapshot repeats it.
    {"variorum.", Combine::mean},
    {"topdown.", Combine::mean},
    {"time.offset", Combine::min},
    {"time.timestamp", Combine::min},
    {"timeseries.starttime", Combine::min},
    {"cupti.starttime", Combine::min},
    {"cupti.timestamp", Combine::min},
    {"cupti.activity.start", Combine::min},
    {"cupti.activity.end", Combine::max},
    {"rocm.starttime", Combine::min},
    {"rocm.endtime", Combine::max},
    {"rocm.host.timestamp", Combine::min},
    {"pcp.timestamp", Combine::min},
}};

/// Numbers that name something and measure nothing, by the start of their name.
constexpr std::array<std::string_view, 18> kLabels{
    "aggregate.slot", "iteration#",       "event.begin#", "event.end#",        "event.set#",
    "alloc.index#",   "alloc.uid",        "cpuinfo.cpu",  "cpuinfo.numa_node", "monitor.event",
    "mpi.coll.root",  "mpi.coll.type",    "mpi.msg.dst",  "mpi.msg.src",       "mpi.msg.tag",
    "omp.proc.id",    "rocm.dispatch_id", "mpi.comm.size"};

struct ParsedName {
  explicit ParsedName(std::string_view name) : quantity(name) {
    for (std::size_t hash = 0; (hash = quantity.find('#')) != std::string_view::npos;) {
      const auto* known = std::find_if(kOperators.begin(), kOperators.end(), [&](const auto& op) {
        return op.name == quantity.substr(0, hash);
      });
      if (known == kOperators.end()) {
        break;
      }
      operators.push_back(*known);
      quantity.remove_prefix(hash + 1);
    }
  }

  template <class Test>
  bool any(const Test& test) const {
    return std::any_of(operators.begin(), operators.end(), test);
  }
  bool keeps_unit() const {
    return !any([](const Operator& op) { return !op.keeps_unit; });
  }
  bool is_ratio() const { return quantity.find('/') != std::string_view::npos; }

  std::vector<Operator> operators;
  std::string_view quantity;
};

/// Sums add up, and so does a mean, over ranks, of sums.
bool adds_up(const ParsedName& name) {
  const bool is_mean_of_sums = name.operators.size() > 1 && name.operators[0].name == "avg";
  return std::all_of(name.operators.begin() + (is_mean_of_sums ? 1 : 0), name.operators.end(),
                     [](const Operator& op) { return op.combine == Combine::sum; });
}

std::string_view unit_by_name(const ParsedName& parsed, std::string_view name) {
  if (parsed.quantity.ends_with(".ns") && parsed.keeps_unit() && !parsed.is_ratio()) {
    return "nsec";
  }
  // The spot profile has always set the timer to seconds, but has not always said so.
  const std::string_view per_rank = name.substr(name.find('#') + 1);
  const bool is_spot =
      per_rank == "inclusive#sum#time.duration" || per_rank == "sum#sum#time.duration";
  return is_spot && parsed.keeps_unit() ? "sec" : "";
}

}  // namespace

bool is_metric(std::string_view name) {
  const std::string_view quantity = ParsedName(name).quantity;
  return quantity != "mpi.comm" &&
         std::none_of(kLabels.begin(), kLabels.end(),
                      [&](std::string_view label) { return quantity.starts_with(label); });
}

Metric describe_metric(std::string_view name, std::string_view alias, std::string_view unit) {
  const ParsedName parsed(name);
  const auto* gauge = std::find_if(kGauges.begin(), kGauges.end(), [&](const auto& known) {
    return parsed.quantity.starts_with(known.first);
  });
  // The top-down shares are made from counts of pipeline slots.
  const bool is_gauge = gauge != kGauges.end() && !parsed.quantity.ends_with(".slots");
  const bool is_amount = !is_gauge && !parsed.is_ratio();

  Metric metric{.name = std::string(name),
                .alias = std::string(alias),
                .unit = std::string(unit.empty() ? unit_by_name(parsed, name) : unit),
                .additive = is_amount && adds_up(parsed)};
  if (!parsed.operators.empty()) {
    metric.combine = parsed.operators[0].combine;
    metric.weight = parsed.operators[0].name == "avg" ? "count" : "";
  } else if (is_gauge) {
    metric.combine = gauge->second;
  } else if (parsed.is_ratio()) {
    metric.combine = Combine::mean;
  }
  if (parsed.any([](const Operator& op) { return op.inclusive; }) ||
      parsed.quantity.find("inclusive") != std::string_view::npos) {
    metric.scope = Scope::inclusive;
  } else if (!is_amount || parsed.any([](const Operator& op) {
               return op.combine == Combine::first || op.combine == Combine::none;
             })) {
    metric.scope = Scope::neither;
  }
  return metric;
}

bool unit_depends_on_version(const Metric& metric) {
  const ParsedName parsed(metric.name);
  return metric.unit.empty() && parsed.keeps_unit() &&
         (parsed.quantity == "time.duration" || parsed.quantity == "time.inclusive.duration");
}

std::string_view duration_unit(std::string_view version) {
  const std::size_t point = version.find('.');
  const std::string_view rest = version.substr(point + 1);
  const auto major = parse_natural(version.substr(0, point));
  const auto minor = parse_natural(rest.substr(0, rest.find('.')));
  if (!major || !minor) {
    return "";
  }
  // The unit became a setting in 2.2. From 2.10 the name is only ever given to scaled seconds.
  const std::pair<std::uint64_t, std::uint64_t> release(*major, *minor);
  const decltype(release) chosen(2, 2);
  const decltype(release) scaled(2, 10);
  if (release < chosen) {
    return "usec";
  }
  return release > scaled || (release == scaled && !version.ends_with("dev")) ? "sec" : "";
}

}  // namespace coppice::cali
