#include "formats/cali/rows.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "coppice/core/text.hpp"
#include "formats/cali/metrics.hpp"
#include "formats/decimal.hpp"

namespace coppice::cali {
namespace {

using Action = Layout::Action;

std::int64_t first_present(std::int64_t preferred, std::int64_t other) {
  return preferred != Position::kAbsent ? preferred : other;
}

Position position_of(Section section, const Keys& keys) {
  return {
      {keys[kMpiRank], first_present(keys[kOmpThread], keys[kPthread]),
       section == kTimeseries ? keys[kBlock] : first_present(keys[kSnapshot], keys[kIteration])}};
}

bool parse_usual(Action action, std::string_view text, Cell& cell) {
  const char* const end = text.data() + text.size();
  if (action != Action::real && action != Action::check) {
    return action != Action::metadata && decimal::parse_digits(text.data(), end, cell.bits);
  }
  double value = 0;
  if (decimal::parse_unsigned_real(text.data(), end, value)) [[likely]] {
    cell = Cell::of_real(value);
    return true;
  }
  const bool is_negative =
      text.starts_with('-') && decimal::parse_unsigned_real(text.data() + 1, end, value);
  cell = Cell::of_real(-value);
  return is_negative;
}

}  // namespace

MetricId Rows::metric_of(const Attribute& attribute, Type type) {
  if (!attribute.is_scratch) {
    return builder_.metric(attribute.metric, type);
  }
  const MetricId id = builder_.scratch_metric(attribute.metric, type);
  if (attribute.lacks_unit) {
    unitless_.try_emplace(id, UnitlessMetric{attribute.metric, type});
  }
  return id;
}

void Rows::plan(Layout& layout) {
  layout.keys.clear();
  layout.others.clear();
  std::set<Code> names;
  for (std::uint32_t index = 0; index < layout.attributes.size(); ++index) {
    const Attribute& attribute = *meanings_.attribute(layout.attributes[index]);
    Layout::Field field{index, Action::check, kNone, layout.attributes[index]};
    if (!names.insert(attribute.name).second) {
      continue;  // Caliper's own reader takes the first, too.
    }
    if (attribute.role == Role::key) {
      field.action = Action::key;
      layout.keys.push_back(field);
      continue;
    }
    if (attribute.role == Role::metric) {
      const auto [action, type] =
          attribute.type == DataType::real      ? std::pair(Action::real, Type::real)
          : attribute.type == DataType::integer ? std::pair(Action::integer, Type::integer)
                                                : std::pair(Action::natural, Type::natural);
      field.action = action;
      field.metric = metric_of(attribute, type);
    } else if (attribute.is_global) {
      field.action = Action::metadata;
    } else if (attribute.role != Role::number) {
      continue;
    }
    layout.others.push_back(field);
  }
}

void Rows::add(const Place& place, const Layout& layout, const Values& values) {
  Keys keys = place.keys;
  for (const Layout::Field& field : layout.keys) {
    const Attribute& attribute = *meanings_.attribute(field.attribute);
    const std::string_view text = values[field.index];
    std::uint64_t key = 0;
    keys[attribute.key] = decimal::parse_digits(text.data(), text.data() + text.size(), key)
                              ? static_cast<std::int64_t>(key)
                              : parse_key(text, meanings_.name(attribute));
  }
  const Row row = builder_.add_row(place.section, place.node, position_of(place.section, keys));

  MetricColumn* columns = builder_.columns(place.section);
  const Values own = values;  // A copy, which the compiler knows that `put` leaves alone.
  for (const Layout::Field& field : layout.others) {
    const std::string_view text = own[field.index];
    Cell cell{};
    if (!parse_usual(field.action, text, cell)) [[unlikely]] {
      put_unusual(place.section, row, field, text);
      columns = builder_.columns(place.section);
    } else if (field.metric != kNone) {
      columns[field.metric].values.put(row, cell);
    }
  }
}

void Rows::put_unusual(Section section, Row row, const Layout::Field& field,
                       std::string_view text) {
  const Attribute& attribute = *meanings_.attribute(field.attribute);
  if (field.action == Action::metadata) {
    globals_.note_value(field.attribute, text);
    return;
  }
  std::optional<std::uint64_t> whole;
  if (field.action == Action::natural) {
    whole = parse_natural(text);
  } else if (field.action == Action::integer) {
    whole = parse_integer(text);
  }
  if (whole) {
    builder_.columns(section)[field.metric].values.put(row, {*whole});
    return;
  }
  if (text.empty()) {
    return;  // What Caliper writes for a value that was never set.
  }
  const std::optional<double> real = parse_real(text);
  if (!real) {
    damaged(fmt::format("{} is not a number, as {} must be", in_quotes(text),
                        in_quotes(meanings_.name(attribute))));
  }
  if (field.action != Action::check) {
    const MetricId id =
        field.action == Action::real ? field.metric : metric_of(attribute, Type::real);
    builder_.columns(section)[id].values.put_real(row, *real);
  }
}

void Rows::finish_profile() {
  for (const auto& [id, unitless] : unitless_) {
    Metric metric = unitless.metric;
    metric.unit = duration_unit(globals_.text_of("cali.caliper.version"));
    builder_.move_values(id, builder_.metric(metric, unitless.type));
  }
}

}  // namespace coppice::cali
