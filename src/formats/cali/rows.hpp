#pragma once

#include <span>
#include <vector>

#include "formats/cali/globals.hpp"
#include "formats/cali/meanings.hpp"

namespace coppice::cali {

/// How to read the values of records that have one list of attributes.
struct Layout {
  enum class Action : std::uint8_t { real, integer, natural, check, key, metadata };
  struct Field {
    std::uint32_t index;  ///< Among the record's values.
    Action action;
    MetricId metric;
    MeaningId attribute;
  };

  std::uint64_t checked_in = 0;  ///< The profile in which `attributes` last held.
  std::vector<MeaningId> attributes;
  std::vector<Field> keys;
  std::vector<Field> others;
};

/// Turns records into rows of the builder.
class Rows {
 public:
  Rows(EnsembleBuilder& builder, const Meanings& meanings, Globals& globals)
      : builder_(builder), meanings_(meanings), globals_(globals) {}

  /// Fills in the fields of a layout from its attributes.
  void plan(Layout& layout);
  void add(const Place& place, const Layout& layout, const Values& values);
  /// Gives the metrics that lack a unit the one that the writer's version implies.
  void finish_profile();

 private:
  struct UnitlessMetric {
    Metric metric;
    Type type;
  };

  MetricId metric_of(const Attribute& attribute, Type type);
  void put_unusual(Section section, Row row, const Layout::Field& field, std::string_view text);

  EnsembleBuilder& builder_;
  const Meanings& meanings_;
  Globals& globals_;
  std::map<MetricId, UnitlessMetric> unitless_;
};

}  // namespace coppice::cali
