#include "coppice/model/reconcile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "coppice/model/units.hpp"

namespace coppice {
namespace {

using Member = const Variants::value_type*;

/// Variants with equal keys are one column, unless they stand apart.
std::pair<std::string, std::string> column_key(const Metric& metric) {
  return {std::string(quantity_of(metric.name)), parse_unit(metric.unit).base};
}

bool needs_own_sign(const Column& column) {
  return column.type() != Type::real && std::any_of(column.cells().begin(), column.cells().end(),
                                                    [](Cell cell) { return cell.integer() < 0; });
}

bool share_a_row(const Column& left, const Column& right) {
  for (std::size_t one = 0, other = 0; one < left.count() && other < right.count();) {
    if (left.row_of(one) == right.row_of(other)) {
      return true;
    }
    ++(left.row_of(one) < right.row_of(other) ? one : other);
  }
  return false;
}

Type common_type(std::span<const Member> members) {
  std::set<Type> present;
  std::set<Type> needed;
  for (const Member member : members) {
    const Type type = member->first.second;
    present.insert(type);
    if (type == Type::real || member->second.needs_own_sign) {
      needed.insert(type);
    }
  }
  if (needed.size() > 1) {
    return Type::real;
  }
  return needed.empty() ? *present.begin() : *needed.begin();
}

/// The members are sorted, so each choice is the same whichever profile came first.
MetricColumn joined(std::span<const Member> members) {
  const Metric& first = members[0]->first.first;
  Metric metric = first;
  Type type = common_type(members);
  for (const Member member : members) {
    const Metric& other = member->first.first;
    if (other.name != first.name) {
      metric.name = quantity_of(first.name);
    }
    if (metric.alias.empty() || (!other.alias.empty() && other.alias < metric.alias)) {
      metric.alias = other.alias;
    }
    metric.unit = std::max(metric.unit, other.unit);
  }
  const Unit unit = parse_unit(first.unit);
  if (std::any_of(members.begin(), members.end(),
                  [&](Member member) { return parse_unit(member->first.first.unit) != unit; })) {
    metric.unit = unit.base;
    type = Type::real;
  }
  return {.metric = metric, .values = Column(type)};
}

void assign_labels(std::vector<MetricColumn>& columns) {
  std::map<std::string, int> uses;
  std::map<std::string, int> namesakes;
  for (const MetricColumn& column : columns) {
    ++uses[column.metric.name];
    ++namesakes[column.metric.name];
    if (column.metric.alias != column.metric.name) {
      ++uses[column.metric.alias];
    }
  }
  std::set<std::string> taken;
  for (MetricColumn& column : columns) {
    const Metric& metric = column.metric;
    std::string label = metric.name;
    if (!metric.alias.empty() && uses[metric.alias] == 1) {
      label = metric.alias;
    } else if (namesakes[metric.name] > 1) {
      label += fmt::format(" [{}]", metric.unit.empty() ? "no unit" : metric.unit);
    }
    column.label = label;
    for (int copy = 2; !taken.insert(column.label).second; ++copy) {
      column.label = fmt::format("{} ({})", label, copy);
    }
  }
}

}  // namespace

void add_variants(Variants& variants, std::span<const MetricColumn> columns) {
  std::map<std::pair<std::string, std::string>, std::map<Variant, const Column*>> joining;
  for (const MetricColumn& column : columns) {
    if (column.values.count() > 0) {
      const Variant variant{column.metric, column.values.type()};
      variants[variant].needs_own_sign |= needs_own_sign(column.values);
      joining[column_key(column.metric)][variant] = &column.values;
    }
  }
  for (const auto& [key, group] : joining) {
    for (auto later = group.begin(); later != group.end(); ++later) {
      for (auto earlier = group.begin(); earlier != later; ++earlier) {
        variants[later->first].stands_apart |= share_a_row(*earlier->second, *later->second);
      }
    }
  }
}

void add_variants(Variants& variants, const Variants& more) {
  for (const auto& [variant, traits] : more) {
    VariantTraits& known = variants[variant];
    known.needs_own_sign |= traits.needs_own_sign;
    known.stands_apart |= traits.stands_apart;
  }
}

Reconciled reconcile(const Variants& variants) {
  std::map<std::pair<std::pair<std::string, std::string>, int>, std::vector<Member>> groups;
  int apart = 0;
  for (const auto& member : variants) {
    const int serial = member.second.stands_apart ? ++apart : 0;
    groups[{column_key(member.first.first), serial}].push_back(&member);
  }

  std::vector<MetricColumn> columns;
  std::vector<const std::vector<Member>*> members;
  for (const auto& [key, group] : groups) {
    columns.push_back(joined(group));
    members.push_back(&group);
  }
  assign_labels(columns);

  std::vector<std::size_t> order(columns.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::sort(order.begin(), order.end(), [&](std::size_t left, std::size_t right) {
    return columns[left].label < columns[right].label;
  });
  Reconciled result;
  for (const std::size_t index : order) {
    for (const Member member : *members[index]) {
      result.column_of[member->first] = result.columns.size();
    }
    result.columns.push_back(std::move(columns[index]));
  }
  return result;
}

void conform(MetricColumn& column, const MetricColumn& target) {
  const Column& values = column.values;
  const Type type = target.values.type();
  const Unit unit = parse_unit(column.metric.unit);
  const bool rescale = unit != parse_unit(target.metric.unit);
  if (!rescale && values.type() == type) {
    return;
  }
  Column converted(type, values.size());
  converted.reserve(values.count());
  for (std::size_t index = 0; index < values.count(); ++index) {
    Cell cell = values.cells()[index];
    if (type == Type::real) {
      const double value = cell.as_real(values.type());
      cell = Cell::of_real(rescale ? unit.to_base(value) : value);
    }
    converted.put(values.row_of(index), cell);
  }
  column.values = std::move(converted);
}

}  // namespace coppice
