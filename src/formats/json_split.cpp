// Caliper's json-split: `data` has rows in the order of `columns`. A cell is a value or, where
// `column_metadata` says so, an index into `nodes`, which holds the trees of all such columns.

#include <fmt/core.h>

#include "formats/cali/metrics.hpp"
#include "formats/json_reader.hpp"

namespace coppice {
namespace {

enum Role : std::uint8_t { kRegions, kStack, kKernel, kActivity, kAxis, kOther };

Role role_of(std::string_view name) {
  if (name == "path" || name == "source.function#callpath.address") {
    return name == "path" ? kRegions : kStack;
  }
  if (name == "cupti.kernel.name" || name == "rocm.kernel.name") {
    return kKernel;
  }
  if (name == "cupti.activity.kind" || name == "rocm.activity") {
    return kActivity;
  }
  return Sheet::axis_called(name) ? kAxis : kOther;
}

struct Heading {
  Role role;
  bool is_value;
};

struct Label {
  std::string_view text;
  NodeId node = kNone;  // Only for those of call paths.
};

std::vector<Heading> read_headings(const Json& root, Sheet& sheet) {
  std::vector<Heading> headings;
  const std::string_view version = root.find("cali.caliper.version").string_or("");
  JsonItems descriptions = root.at("column_metadata").items();
  bool has_paths = false;
  for (const Json& column : root.at("columns").items()) {
    const Json* description = descriptions.next();
    if (description == nullptr) {
      column.fail("this column has no column_metadata; the file is damaged");
    }
    const std::string_view name = column.string();
    const std::string_view unit =
        description->find("attribute.unit").string_or(description->find("time.unit").string_or(""));
    Metric metric = metric_called(name, unit);
    if (const auto alias = description->find("attribute.alias").string_or(name); alias != name) {
      metric.alias = alias;
    }
    if (cali::unit_depends_on_version(metric)) {
      metric.unit = cali::duration_unit(version);
    }
    blaming(column, [&] { sheet.add_column(metric); });
    headings.push_back({role_of(name), description->at("is_value").boolean()});
    has_paths |= headings.back().role <= kActivity;
  }
  if (!has_paths) {
    root.at("columns").fail("no column holds call paths; record with `group by path`");
  }
  return headings;
}

std::vector<Label> read_labels(const JsonFile& file) {
  std::vector<Label> labels;
  for (const Json& entry : file.root.at("nodes").items()) {
    Label label{entry.at("label").string()};
    if (role_of(entry.find("column").string_or("path")) <= kStack) {
      const Json parent = entry.find("parent");
      const NodeId above =
          parent ? labels[parent.index(labels.size(), "nodes before it")].node : kNone;
      label.node = add_node(file.draft, above, {.name = label.text}, entry);
    }
    labels.push_back(label);
  }
  return labels;
}

void read_rows(const JsonFile& file, const Json& rows, std::span<const Heading> headings,
               std::span<const Label> labels, Sheet& sheet) {
  for (const Json& row : rows.items()) {
    std::array<NodeId, 2> paths{kNone, kNone};
    std::string_view kernel;
    std::string_view activity;
    std::uint32_t column = 0;
    JsonItems cells = row.items();
    for (const Json* cell = nullptr; column < headings.size() && (cell = cells.next()) != nullptr;
         ++column) {
      const auto [role, is_value] = headings[column];
      if (!*cell) {
        continue;
      }
      if (is_value && role >= kAxis) {
        put_if_number(sheet, column, *cell);
        continue;
      }
      const Label label =
          is_value ? Label{cell->string()} : labels[cell->index(labels.size(), "nodes")];
      if (role <= kStack && label.node == kNone) {
        cell->fail("this is no node of a call path; the file is damaged");
      }
      if (role <= kStack) {
        paths[role] = label.node;
      } else if (role < kAxis) {
        (role == kKernel ? kernel : activity) = label.text;
      } else if (const auto number = role == kAxis ? parse_number(label.text) : std::nullopt) {
        blaming(*cell, [&] { sheet.put(column, *number); });
      }
    }
    if (column < headings.size() || cells.next() != nullptr) {
      row.fail(fmt::format("a row does not have {}; the file is damaged",
                           counted(headings.size(), "cell")));
    }
    const bool takes_stack = paths[kStack] != kNone && !file.options.prefer_regions;
    NodeId node = paths[takes_stack ? kStack : kRegions];
    if (!kernel.empty()) {
      node = add_node(file.draft, node, {.name = kernel, .type = "kernel"}, row);
    } else if (!activity.empty()) {
      node = add_node(file.draft, node, {.name = activity, .type = activity}, row);
    }
    sheet.end_row(node);
  }
}

constexpr LongArrays kData{R"("data")"};

void read(const JsonFile& file) {
  Sheet sheet;
  const std::vector<Heading> headings = read_headings(file.root, sheet);
  const std::vector<Label> labels = read_labels(file);
  file.parser.each_piece(file.root.at("data"), [&](const Json& rows) {
    read_rows(file, rows, headings, labels, sheet);
    blaming(file.root, [&] { sheet.write(file.draft); });
  });
  file.set_metadata(file.root, {"data", "columns", "column_metadata", "nodes"});
  file.finish();
}

bool recognises(std::string_view head) {
  // The columns come after the data, so a long or a cut file is known only by Caliper's layout.
  return head.starts_with("{\n  \"data\": [\n    [ ") ||
         head.starts_with("{\n    \"data\": [\n        [ ") ||
         json_member(head, R"("column_metadata")") == "[";
}

}  // namespace

Format json_split_format() { return {"json-split", "", recognises, json_reader<read, kData>}; }

}  // namespace coppice
