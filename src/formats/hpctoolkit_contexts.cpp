#include "formats/hpctoolkit_contexts.hpp"

#include "coppice/core/error.hpp"
#include "coppice/model/units.hpp"
#include "formats/parallel_run.hpp"

namespace coppice::hpctoolkit {
namespace {

/// The name and the unit in `CPUTIME (sec)`.
std::pair<std::string, std::string_view> split_unit(std::string_view metric) {
  const std::size_t open = metric.rfind(" (");
  if (open != std::string_view::npos && metric.ends_with(')')) {
    const std::string_view unit = metric.substr(open + 2, metric.size() - open - 3);
    if (const std::string base = parse_unit(unit).base; base == "sec" || base == "byte") {
      return {std::string(metric.substr(0, open)), unit};
    }
  }
  return {std::string(metric), ""};
}

}  // namespace

std::uint32_t Contexts::add(std::uint32_t parent, const Frame& frame) {
  const NodeId node = draft_.node(nodes_[parent], frame);
  std::uint32_t& context = context_of_[node];
  if (context == kNone) {
    context = nodes_.size();
    nodes_.push_back(node);
    parents_.push_back(parent);
    latest_.push_back(kNone);
  }
  return context;
}

std::uint32_t Contexts::add_series(std::string_view metric, std::string_view scope) {
  constexpr std::size_t kMostSeries = 4096;
  if (series_.size() == kMostSeries) {
    throw InputError("it has more than the limit of 4,096 metrics and scopes");
  }
  const auto [name, unit] = split_unit(metric);
  if (scope.empty()) {
    series_.push_back({draft_.metric(amount(name + " (inc)", unit, Scope::inclusive)),
                       draft_.metric(amount(name, unit, Scope::exclusive))});
  } else {
    series_.push_back(
        {draft_.metric(level(name + " (" + std::string(scope) + ")", unit, Combine::sum))});
  }
  sums_.emplace_back();
  return series_.size() - 1;
}

void Contexts::finish_thread(const Position& position) {
  std::vector<std::uint32_t> used;
  for (const std::uint32_t context : touched_) {
    for (auto at = std::exchange(latest_[context], kNone); at != kNone; at = values_[at].next) {
      const Value& value = values_[at];
      Sum& sum = sums_[value.series];
      if (!std::exchange(sum.is_used, true)) {
        used.push_back(value.series);
      }
      sum.own += value.own;
      sum.children += value.children;
    }
    for (const std::uint32_t index : used) {
      const Sum sum = std::exchange(sums_[index], {});
      const Series& series = series_[index];
      const double rest = own_part(sum.own, sum.children);
      if (context != kWhole) {
        draft_.add_real(nodes_[context], position, series.stored, sum.own);
      }
      // Of the thread as a whole, which not every database records, only the rest is of interest.
      if (series.exclusive != kNone && (context != kWhole || rest > 0)) {
        draft_.add_real(nodes_[context], position, series.exclusive, rest);
      }
    }
    used.clear();
  }
  touched_.clear();
  values_.clear();
}

}  // namespace coppice::hpctoolkit
