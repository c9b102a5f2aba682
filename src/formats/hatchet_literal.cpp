// Hatchet's literal: an array of roots, each with `frame`, `metrics` and perhaps `children`.

#include "formats/hatchet.hpp"

namespace coppice {
namespace {

/// Tells a node from the others. Its id alone does not: literals that were joined each count from
/// 0.
std::uint64_t identity_of(const Json& entry, const Json& metrics) {
  const Json frame = entry.find("frame");
  const Json name = frame ? frame.find("name") : Json();
  std::uint64_t hash = hash_bytes(name.form() == Json::Form::string ? name.string() : "");
  for (const Json& value : metrics.members()) {
    if (value.form() == Json::Form::number) {
      hash = hash_with(hash_with(hash, value.number().cell.bits), 0);
    }
  }
  return hash;
}

void read(const JsonFile& file) {
  Sheet sheet;
  hatchet::Columns columns(sheet);
  // A node that several parents share is written under each, with one id; it counts once.
  std::vector<std::pair<std::uint64_t, NodeId>> seen;
  HashIndex index;
  const auto visit = [&](const Json& entry, NodeId parent) {
    const Json metrics = entry.at("metrics");
    const Json id = metrics.find("_hatchet_nid");
    const bool has_id = id && id.real() >= 0;
    const std::uint64_t hash = has_id ? identity_of(entry, metrics) : 0;
    const Row known =
        has_id ? index.find(hash, [&](Row row) { return seen[row].first == hash; }) : kNone;
    if (known != kNone) {
      return seen[known].second;
    }
    const Json name = entry.find("name");
    const NodeId node = hatchet::add_frame(
        file.draft, parent, name ? entry.find("frame") : entry.at("frame"), name.string_or(""));
    if (has_id) {
      index.insert(hash, static_cast<Row>(seen.size()));
      seen.emplace_back(hash, node);
    }
    for (const Json& value : metrics.members()) {
      put_if_number(sheet, columns.called(value.key(), value), value);
    }
    sheet.end_row(node);
    if (sheet.is_long()) {
      sheet.write(file.draft);
    }
    return node;
  };
  for (const Json& root : file.root.items()) {
    walk_tree(root, visit);
  }
  sheet.write(file.draft);
  file.finish();
}

bool recognises(std::string_view head) {
  return json_starts_with(head, {"[", "{"}) && json_member(head, R"("frame")", 2) == "{" &&
         json_member(head, R"("metrics")", 2) == "{";
}

}  // namespace

Format hatchet_literal_format() { return json_format<read>("hatchet-literal", recognises); }

}  // namespace coppice
