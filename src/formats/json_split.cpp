// Caliper's json-split: `data` has rows in the order of `columns`. A cell is a value or, where
// `column_metadata` says so, an index into `nodes`, which holds the trees of all such columns.

#include <fmt/core.h>

#include "formats/cali/meanings.hpp"
#include "formats/cali/metrics.hpp"
#include "formats/json_reader.hpp"

namespace coppice {
namespace {

enum Role : std::uint8_t { kRegions, kStack, kKernel, kActivity, kAxis, kOther };

Role role_of(std::string_view name) {
  const std::optional<cali::Role> role = cali::role_named(name);
  if (name == "path" || role == cali::Role::stack_frame) {
    return name == "path" ? kRegions : kStack;
  }
  if (role == cali::Role::kernel || role == cali::Role::activity) {
    return role == cali::Role::kernel ? kKernel : kActivity;
  }
  return Sheet::axis_called(name) ? kAxis : kOther;
}

struct Heading {
  Role role;
  bool is_value;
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

/// The entries of `nodes`. Columns share those that agree in label and parent, so only its use
/// shows that one is part of a call path.
class Labels {
 public:
  explicit Labels(const JsonFile& file) : draft_(file.draft) {
    for (const Json& entry : file.root.at("nodes").items()) {
      const Json parent = entry.find("parent");
      labels_.push_back(
          {entry.at("label").string(),
           parent ? static_cast<Row>(parent.index(labels_.size(), "nodes before it")) : kNone});
    }
  }

  std::string_view text(const Json& cell) const { return labels_[row_of(cell)].text; }

  NodeId node(const Json& cell) {
    Row row = row_of(cell);
    for (; row != kNone && labels_[row].node == kNone; row = labels_[row].parent) {
      fresh_.push_back(row);
    }
    NodeId node = row == kNone ? kNone : labels_[row].node;
    for (; !fresh_.empty(); fresh_.pop_back()) {
      Label& label = labels_[fresh_.back()];
      node = label.node = add_node(draft_, node, {.name = label.text}, cell);
    }
    return node;
  }

 private:
  struct Label {
    std::string_view text;
    Row parent;
    NodeId node = kNone;
  };

  Row row_of(const Json& cell) const {
    return static_cast<Row>(cell.index(labels_.size(), "nodes"));
  }

  ProfileDraft& draft_;
  std::vector<Label> labels_;
  std::vector<Row> fresh_;
};

void read_rows(const JsonFile& file, const Json& rows, std::span<const Heading> headings,
               Labels& labels, Sheet& sheet) {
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
      if (role <= kStack && is_value) {
        cell->fail("this is no node of a call path; the file is damaged");
      }
      if (role <= kStack) {
        paths[role] = labels.node(*cell);
        continue;
      }
      const std::string_view text = is_value ? cell->string() : labels.text(*cell);
      if (role < kAxis) {
        (role == kKernel ? kernel : activity) = text;
      } else if (const auto number = role == kAxis ? parse_number(text) : std::nullopt) {
        blaming(*cell, [&] { sheet.put(column, *number); });
      }
    }
    if (column < headings.size() || cells.next() != nullptr) {
      row.fail(fmt::format("a row does not have {}; the file is damaged",
                           counted(headings.size(), "cell")));
    }
    const bool takes_stack = paths[kStack] != kNone && !file.options.prefer_regions;
    NodeId node = paths[takes_stack ? kStack : kRegions];
    if (const std::optional<Frame> leaf = cali::device_frame(kernel, activity)) {
      node = add_node(file.draft, node, *leaf, row);
    }
    sheet.end_row(node);
  }
}

constexpr LongArrays kData{R"("data")"};

void read(const JsonFile& file) {
  Sheet sheet;
  const std::vector<Heading> headings = read_headings(file.root, sheet);
  Labels labels(file);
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

Format json_split_format() { return json_format<read, kData>("json-split", recognises); }

}  // namespace coppice
