// What Thicket's `from_json` reads, and under `coppice_metrics` what it has no place for.

#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ostream>
#include <set>

#include "coppice/io/json.hpp"
#include "formats/export/writers.hpp"

namespace coppice {
namespace {

/// As Python writes it: a double has a point or an exponent, and infinity is a bare word.
void append_number(std::string& text, Number number) {
  if (number.type == Type::real && !std::isfinite(number.real())) {
    const char* infinity = number.real() > 0 ? "Infinity" : "-Infinity";
    text += std::isnan(number.real()) ? "null" : infinity;
  } else if (number.type == Type::real) {
    std::array<char, 32> digits{};
    char* const end = fmt::format_to(digits.data(), FMT_COMPILE("{}"), number.real());
    const auto marks_double = [](char letter) { return letter == '.' || letter == 'e'; };
    text.append(digits.data(), end - digits.data());
    text += std::none_of(digits.data(), end, marks_double) ? ".0" : "";
  } else {
    text += number.type == Type::integer ? std::to_string(number.cell.integer())
                                         : std::to_string(number.cell.bits);
  }
}

void append_value(std::string& text, const Column& column, Cell cell) {
  if (column.type() != Type::text) {
    append_number(text, {column.type(), cell});
    return;
  }
  const std::string_view word = column.dictionary().text(cell.id());
  const Kind kind = column.dictionary().kind(cell.id());
  if (const std::optional<Number> number = is_number(kind) ? parse_number(word) : std::nullopt) {
    append_number(text, kind == Kind::real ? Number::of_real(number->real()) : *number);
  } else {
    const bool is_truth = kind == Kind::boolean && (word == "true" || word == "false");
    text += is_truth ? std::string(word) : json_string(word);
  }
}

/// Columns as members of records that are written in turn.
class Members {
 public:
  explicit Members(std::set<std::string> taken) : taken_(std::move(taken)) {}

  /// Gives the column's name in quotes; `suffix` tells it from one that is taken.
  std::string add(std::string name, const Column& column, std::string_view suffix = "") {
    while (!taken_.insert(valid_utf8(name)).second) {
      name += suffix;
    }
    members_.push_back({", " + json_string(name) + ": ", &column});
    return json_string(name);
  }

  void append_row(std::string& text, Row row) {
    for (auto& [start, column, next] : members_) {
      if (next < column->count() && column->row_of(next) == row) {
        append_value(text.append(start), *column, column->cells()[next++]);
      }
    }
  }

 private:
  struct Member {
    std::string start;
    const Column* column;
    std::size_t next = 0;
  };
  std::set<std::string> taken_;
  std::vector<Member> members_;
};

void write_graph(std::ostream& out, const CallTree& tree) {
  std::vector<std::string> children(tree.size());
  for (NodeId node = 0; node < tree.size(); ++node) {
    if (const NodeId parent = tree.parent(node); parent != kNone) {
      children[parent].append(children[parent].empty() ? "" : ", ").append(std::to_string(node));
    }
  }
  out << "\"graph\": [{";
  for (NodeId node = 0; node < tree.size(); ++node) {
    const Frame frame = tree.frame(node);
    out << fmt::format(R"({}"{}": {{"data": {{"name": {}, "type": {})", node == 0 ? "\n" : ",\n",
                       node, json_string(frame.name), json_string(frame.type))
        << (frame.module.empty() ? "" : ", \"module\": " + json_string(frame.module))
        << (frame.file.empty() ? "" : ", \"file\": " + json_string(frame.file))
        << "}, \"children\": [" << children[node] << "], \"parents\": ["
        << (tree.parent(node) == kNone ? "" : std::to_string(tree.parent(node))) << "]}";
  }
  out << "}],\n";
}

void write_dataframe(std::ostream& out, const Measurements& perf) {
  Members members({"node", "profile", "name"});
  out << R"("dataframe_indices": ["node", "profile")";
  for (std::size_t axis = 0; axis < kAxisNames.size(); ++axis) {
    if (perf.axes[axis].count() > 0) {
      out << ", " << members.add(std::string(kAxisNames[axis]), perf.axes[axis]);
    }
  }
  std::array<std::vector<std::string>, 2> by_scope;
  std::vector<std::string> descriptions;
  for (const MetricColumn& column : perf.metrics) {
    const std::string name = members.add(column.label, column.values, " (metric)");
    by_scope[column.metric.scope == Scope::inclusive ? 0 : 1].push_back(name);
    const Field field = field_of(column);
    descriptions.push_back(fmt::format(
        R"({}: {{"native": {}, "alias": {}, "unit": {}, "scope": "{}", "combine": "{}", )"
        R"("weight": {}, "additive": "{}"}})",
        name, json_string(field.native), json_string(field.alias), json_string(field.unit),
        field.scope, field.combine, json_string(field.weight), field.additive));
  }
  out << fmt::format(
      "],\n\"inclusive_metrics\": [{}],\n\"exclusive_metrics\": [{}],\n"
      "\"coppice_metrics\": {{\n{}}},\n\"dataframe\": [",
      fmt::join(by_scope[0], ", "), fmt::join(by_scope[1], ", "), fmt::join(descriptions, ",\n"));

  std::string record;
  for (NodeId node = 0, row = 0; node < perf.tree.size(); ++node) {
    const std::string name = json_string(perf.tree.name(node));
    const auto has_row = [&] { return row < perf.rows() && perf.node[row] == node; };
    // Thicket expects a row for every node, be it without values.
    do {
      record.assign(record.empty() ? "\n" : ",\n");
      fmt::format_to(std::back_inserter(record), R"({{"node": {}, "profile": {}, "name": {})", node,
                     has_row() ? perf.profile[row] : 0, name);
      if (has_row()) {
        members.append_row(record, row++);
      }
      out << record << '}';
    } while (has_row());
  }
  out << "],\n";
}

void write_profiles(std::ostream& out, const Ensemble& ensemble) {
  Members members({"profile"});
  for (const TableColumn& column : ensemble.metadata.columns) {
    members.add(column.field.name, column.values, " (metadata)");
  }
  out << "\"metadata\": [";
  for (Row profile = 0; profile < ensemble.profiles(); ++profile) {
    std::string record = fmt::format("{}\n{{\"profile\": {}", profile == 0 ? "" : ",", profile);
    members.append_row(record, profile);
    out << record << '}';
  }
  out << fmt::format("],\n\"profile\": [{}],\n\"profile_mapping\": {{",
                     fmt::join(identity_order(ensemble.profiles()), ", "));
  for (Row profile = 0; profile < ensemble.profiles(); ++profile) {
    out << fmt::format("{}\n\"{}\": {}", profile == 0 ? "" : ",", profile,
                       json_string(display_name(origin_at(ensemble.origins, profile))));
  }
  out << '}';
}

}  // namespace

void write_thicket_json(std::ostream& out, const Export& what) {
  out << '{';
  write_graph(out, what.ensemble.perf().tree);
  write_dataframe(out, what.ensemble.perf());
  write_profiles(out, what.ensemble);
  out << "}\n";
}

}  // namespace coppice
