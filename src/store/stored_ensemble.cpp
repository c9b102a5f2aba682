#include "coppice/store/stored_ensemble.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "coppice/parallel/node_exchange.hpp"

namespace coppice {
namespace {

constexpr std::array<std::pair<const char*, std::string_view Frame::*>, 4> kFrameColumns{{
    {"name", &Frame::name},
    {"type", &Frame::type},
    {"module", &Frame::module},
    {"file", &Frame::file},
}};

Table nodes_table(const CallTree& tree) {
  Column parent(Type::node, tree.size());
  Column depth(Type::integer);
  for (NodeId node = 0; node < tree.size(); ++node) {
    if (tree.parent(node) != kNone) {
      parent.put(node, {tree.parent(node)});
    }
    depth.push({tree.depth(node)});
  }
  Table table;
  table.add({.name = "parent"}, std::move(parent));
  table.add({.name = "depth"}, std::move(depth));
  for (const auto& [name, member] : kFrameColumns) {
    Column column(Type::text);
    for (NodeId node = 0; node < tree.size(); ++node) {
      const std::string_view text = tree.frame(node).*member;
      if (!text.empty() || member == &Frame::name) {
        column.put_text(node, text);
      }
    }
    table.add({.name = name}, std::move(column));
  }
  return table;
}

Field metric_field(const MetricColumn& column) {
  Field field = field_of(column);
  field.name = stored_name(column);
  return field;
}

void write_section(ResultWriter& writer, const Communicator& ranks, const Ensemble& ensemble,
                   Section section) {
  const Measurements& rows = ensemble.sections[section];
  const NodeExchange exchange(ranks, rows.tree.size(), rows.node);
  {
    const Buffer<NodeId> nodes = exchange.nodes();
    writer.begin_table(std::string(kSectionNames[section]), nodes.size());
    if (section == kPerf) {
      writer.add_column({.name = "node"}, Column::of_ids(Type::node, nodes));
      writer.add_offsets(exchange.offsets());
    } else if (section == kTimeseries) {
      writer.add_column({.name = "loop"}, gather(nodes_table(rows.tree).at("name"), nodes));
    }
  }
  writer.add_column(
      {.name = "profile"},
      *exchange.move(own(Column::of_ids(Type::profile, rows.profile, ensemble.first_profile))));
  for (std::size_t axis = 0; axis < rows.axes.size(); ++axis) {
    if (ranks.any(rows.axes[axis].count() > 0)) {
      writer.add_column({.name = std::string(kAxisNames[axis])},
                        *exchange.move(borrow(rows.axes[axis])));
    }
  }
  for (const MetricColumn& column : rows.metrics) {
    writer.add_column(metric_field(column), *exchange.move(borrow(column.values)));
  }
  writer.end_table();
}

/// Appends the ids of a full column, each of which must be below `limit`.
void append_ids(Buffer<std::uint32_t>& ids, const Column& column, std::size_t limit) {
  const std::span<const Cell> cells = column.cells();
  if (!column.is_full() ||
      std::any_of(cells.begin(), cells.end(), [&](Cell cell) { return cell.bits >= limit; })) {
    damaged_result("a row has no valid node or profile");
  }
  ids.resize(ids.size() + cells.size());
  std::transform(cells.begin(), cells.end(), ids.end() - std::ssize(cells),
                 [](Cell cell) { return cell.id(); });
}

/// The rows of a stored section that belong to some profiles.
class Selection {
 public:
  /// `local_id` maps each stored profile to its id in the part, or kNone.
  Selection(const StoredTable& table, std::span<const Row> local_id, Buffer<ProfileId>& profiles) {
    constexpr std::uint64_t kSlab = 1U << 18U;
    Buffer<ProfileId> stored;
    for (std::uint64_t first = 0; first < table.rows; first += kSlab) {
      Slab slab{first, std::min(first + kSlab, table.rows)};
      stored.clear();
      append_ids(stored, table.at("profile", Type::profile).read(first, slab.last),
                 local_id.size());
      const std::size_t before = profiles.size();
      slab.keep.resize(stored.size());
      for (std::size_t row = 0; row < stored.size(); ++row) {
        if (local_id[stored[row]] != kNone) {
          slab.keep[row] = 1;
          profiles.push_back(local_id[stored[row]]);
        }
      }
      if (profiles.size() > before) {
        slabs_.push_back(std::move(slab));
      }
    }
    rows_ = profiles.size();
  }

  Column read(const StoredColumn& stored) const {
    Column column = stored.start();
    for (const Slab& slab : slabs_) {
      stored.read(column, slab.first, slab.last, slab.keep);
      column.reserve(column.is_full() ? rows_ : 0);
    }
    return column;
  }

 private:
  struct Slab {
    std::uint64_t first;
    std::uint64_t last;
    Mask keep;
  };

  std::vector<Slab> slabs_;
  std::size_t rows_ = 0;
};

bool is_metric(const StoredColumn& column) { return !column.field().scope.empty(); }

Measurements read_section(const ResultFile& result, Section section,
                          std::span<const Row> local_id) {
  const StoredTable table = result.table(kSectionNames[section]);
  Measurements rows;
  const Selection selection(table, local_id, rows.profile);
  if (section == kPerf) {
    rows.tree = read_tree(result);
    append_ids(rows.node, selection.read(table.at("node", Type::node)), rows.tree.size());
  } else if (section == kTimeseries) {
    const Column loops = selection.read(table.at("loop", Type::text));
    for (Code code = 0; code < loops.dictionary().size(); ++code) {
      rows.tree.add(kNone, Frame{.name = loops.dictionary().text(code)});
    }
    append_ids(rows.node, loops, rows.tree.size());
  } else {
    rows.node.assign(rows.profile.size(), rows.tree.add(kNone, Frame{}));
  }
  for (std::size_t axis = 0; axis < rows.axes.size(); ++axis) {
    if (table.find(kAxisNames[axis]) != nullptr) {
      rows.axes[axis] = selection.read(table.at(kAxisNames[axis], Type::integer));
    }
    rows.axes[axis].resize(rows.rows());
  }
  rows.metrics = read_metrics(table);
  auto metric = rows.metrics.begin();
  for (const StoredColumn& column : table.columns) {
    if (is_metric(column)) {
      (metric++)->values = selection.read(column);
    }
  }
  return rows;
}

}  // namespace

std::string stored_name(const MetricColumn& column) {
  static const std::set<std::string_view> keys{"node", "path",   "names", "loop",
                                               "rank", "thread", "step",  "profile"};
  return column.label + (keys.contains(column.label) ? " (metric)" : "");
}

bool is_reserved_table(std::string_view name) {
  return name == "nodes" || name == "profiles" || name == "metadata" || name == "rejected" ||
         name == "provenance" ||
         std::find(kSectionNames.begin(), kSectionNames.end(), name) != kSectionNames.end();
}

void write_ensemble(ResultWriter& writer, const Communicator& ranks, const Ensemble& ensemble,
                    const std::function<bool(std::string_view)>& wanted) {
  for (const Section section : {kPerf, kUnattributed, kTimeseries}) {
    const bool exists = section == kPerf || ensemble.sections[section].tree.size() > 0;
    if (exists && wanted(kSectionNames[section])) {
      write_section(writer, ranks, ensemble, section);
    }
  }
  if (wanted("nodes")) {
    writer.write("nodes", ranks.is_root() ? nodes_table(ensemble.perf().tree) : nodes_table({}));
  }
  if (wanted("profiles")) {
    writer.write("profiles", ensemble.origins);
  }
  if (wanted("metadata")) {
    writer.write("metadata", ensemble.metadata);
  }
}

CallTree read_tree(const ResultFile& result) {
  const StoredTable stored = result.table("nodes");
  const Column parents = stored.at("parent", Type::node).read(0, stored.rows);
  std::vector<Column> texts;
  texts.reserve(kFrameColumns.size());
  for (const auto& [name, member] : kFrameColumns) {
    texts.push_back(stored.at(name, Type::text).read(0, stored.rows));
  }
  CallTree tree;
  for (NodeId node = 0; node < stored.rows; ++node) {
    Frame frame;
    for (std::size_t column = 0; column < texts.size(); ++column) {
      const std::optional<Cell> cell = texts[column].at(node);
      frame.*kFrameColumns[column].second = cell ? texts[column].dictionary().text(cell->id()) : "";
    }
    const NodeId parent = parents.at(node).value_or(Cell{kNone}).id();
    if ((parent != kNone && parent >= node) || tree.add(parent, frame) != node) {
      damaged_result("its nodes are not a tree");
    }
  }
  return tree;
}

Table read_origins(const ResultFile& result, std::uint64_t first, std::uint64_t last) {
  const StoredTable stored = result.table("profiles");
  Table origins = make_origins();
  origins.rows = last - first;
  for (TableColumn& column : origins.columns) {
    column.values = stored.at(column.field.name, column.values.type()).read(first, last);
  }
  return origins;
}

std::vector<MetricColumn> read_metrics(const StoredTable& section) {
  std::vector<MetricColumn> metrics;
  std::set<std::pair<Metric, Type>> distinct;
  for (const StoredColumn& column : section.columns) {
    if (is_metric(column)) {
      metrics.push_back({metric_of(column.field()), column.field().name, Column(column.type())});
      if (column.type() > Type::boolean ||
          !distinct.emplace(metrics.back().metric, column.type()).second) {
        damaged_result("a metric is not numeric, or is stored twice");
      }
    }
  }
  return metrics;
}

Ensemble read_ensemble(const ResultFile& result, std::span<const ProfileId> profiles) {
  const std::uint64_t stored_profiles = result.table("profiles").rows;
  const StoredTable metadata = result.table("metadata");
  if (metadata.rows != stored_profiles || profiles.back() >= stored_profiles) {
    damaged_result("its tables disagree on the number of profiles");
  }
  const Placement local = Placement::from_order(profiles, stored_profiles);
  const std::uint64_t first = profiles.front();
  const std::uint64_t last = std::uint64_t{profiles.back()} + 1;

  Ensemble part;
  part.origins = read_origins(result, first, last);
  part.metadata.rows = last - first;
  for (const StoredColumn& column : metadata.columns) {
    const std::string& key = column.field().name;
    if (part.metadata.find(key) != nullptr) {
      damaged_result("a metadata key is stored twice");
    }
    part.metadata.add({.name = key}, metadata.at(key, Type::text).read(first, last));
  }
  if (profiles.size() < last - first) {
    Buffer<Row> rows(profiles.size());
    std::transform(profiles.begin(), profiles.end(), rows.begin(),
                   [&](ProfileId profile) { return profile - first; });
    part.origins = gather(part.origins, rows);
    part.metadata = gather(part.metadata, rows);
  }
  for (const Section section : {kPerf, kUnattributed, kTimeseries}) {
    if (section == kPerf || result.has_table(kSectionNames[section])) {
      part.sections[section] = read_section(result, section, local.destination);
    }
  }
  return part;
}

}  // namespace coppice
