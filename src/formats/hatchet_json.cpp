// A GraphFrame as JSON: `graph` maps ids to frames and children, and `dataframe` has records whose
// keys `dataframe_indices` names. Thicket's is the same, with a further key for the profile, and
// `metadata`.

#include <algorithm>

#include "formats/hatchet.hpp"

namespace coppice {
namespace {

/// A node with several parents goes under the first to reach it, so its values count once.
class Graph {
 public:
  explicit Graph(const JsonFile& file) {
    for (const Json& part : file.root.at("graph").items()) {
      for (const Json& entry : part.members()) {
        const std::optional<std::int64_t> id = parse_integer(entry.key());
        if (!id) {
          entry.fail(in_quotes(entry.key()) + " is no node's id; the file is damaged");
        }
        if (find(*id) == kNone) {
          if (*id != std::ssize(ids_)) {
            index_.insert(hash_with(0, *id), static_cast<Row>(ids_.size()));
          }
          ids_.push_back(*id);
          entries_.push_back(entry);
        }
      }
    }
    Mask is_child(ids_.size());
    for (const Json& entry : entries_) {
      for (const Json& child : entry.find("children").items()) {
        is_child[place_of(child)] = 1;
      }
    }
    nodes_.resize(ids_.size(), kNone);
    // What the roots do not reach lies on or below a cycle.
    for (const bool roots_only : {true, false}) {
      for (Row root = 0; root < ids_.size(); ++root) {
        if (nodes_[root] == kNone && (is_child[root] == 0 || !roots_only)) {
          add_below(file.draft, root);
        }
      }
    }
  }

  NodeId node(const Json& id) const { return nodes_[place_of(id)]; }

 private:
  Row find(std::int64_t id) const {
    if (static_cast<std::uint64_t>(id) < ids_.size() && ids_[id] == id) {
      return static_cast<Row>(id);
    }
    return index_.find(hash_with(0, id), [&](Row place) { return ids_[place] == id; });
  }

  Row place_of(const Json& id) const {
    const Row place = id.number().type == Type::integer ? find(id.number().cell.integer()) : kNone;
    if (place == kNone) {
      id.fail("the graph has no node " + id.text().first + "; the file is damaged");
    }
    return place;
  }

  void add_below(ProfileDraft& draft, Row root) {
    nodes_[root] = hatchet::add_frame(draft, kNone, entries_[root].at("data"));
    std::vector<Row> reached{root};
    for (std::size_t done = 0; done < reached.size(); ++done) {
      const Row parent = reached[done];
      for (const Json& id : entries_[parent].find("children").items()) {
        if (const Row child = place_of(id); nodes_[child] == kNone) {
          nodes_[child] = hatchet::add_frame(draft, nodes_[parent], entries_[child].at("data"));
          reached.push_back(child);
        }
      }
    }
  }

  std::vector<std::int64_t> ids_;
  Buffer<Json> entries_;
  std::vector<NodeId> nodes_;
  HashIndex index_;  // Of the ids that differ from their places.
};

/// The profiles, told apart by the indices that are neither the node nor an axis.
class Profiles {
 public:
  explicit Profiles(const Json& root) {
    for (const Json& index : root.at("dataframe_indices").items()) {
      if (index.string() != "node" && !Sheet::axis_called(index.string())) {
        keys_.push_back(index.string());
      }
    }
    constexpr std::size_t kMostKeys = 100;
    if (keys_.size() > kMostKeys) {
      root.at("dataframe_indices").fail("there are more than the limit of 100 indices");
    }
    for (const Json& file : root.find("profile_mapping").members()) {
      if (mapped_.intern(file.key()) == files_.size()) {
        files_.push_back(file.text());
      }
    }
    for (const Json& record : keys_.empty() ? JsonItems() : root.find("metadata").items()) {
      const std::uint32_t profile = number_of(record);
      for (const Json& value : record.members()) {
        if (value && std::find(keys_.begin(), keys_.end(), value.key()) == keys_.end()) {
          metadata[profile].push_back({std::string(value.key()), value.text()});
        }
      }
    }
  }

  std::span<const std::string_view> keys() const { return keys_; }

  std::uint32_t number_of(const Json& record) {
    if (keys_.size() == 1) {
      // Most ensembles have one key, and many rows in a run of each profile.
      const Json value = record.at(keys_[0]);
      const bool is_number = value.form() == Json::Form::number;
      if (is_number && value.number().cell == latest_key_) {
        return latest_;
      }
      latest_key_ = is_number ? std::optional(value.number().cell) : std::nullopt;
    }
    identity_.clear();
    for (const std::string_view key : keys_) {
      const Json value = record.at(key);
      if (value.form() == Json::Form::number) {
        const auto bytes = std::bit_cast<std::array<char, 8>>(value.number().cell);
        identity_.append("#").append(bytes.data(), bytes.size());
      } else {
        identity_.append("'").append(value.text().first) += '\0';
      }
    }
    const Code profile = identities_.intern(identity_);
    if (profile == metadata.size()) {
      describe(record);
    }
    return latest_ = profile;
  }

  std::vector<std::vector<Sheet::Fact>> metadata;

 private:
  void describe(const Json& record) {
    std::vector<Sheet::Fact>& facts = metadata.emplace_back();
    for (const std::string_view key : keys_) {
      const auto value = record.at(key).text();
      facts.push_back({key == "profile" ? "thicket.profile" : std::string(key), value});
      if (const Code file = mapped_.find(value.first); file != kNone && keys_.size() == 1) {
        facts.push_back({"thicket.file", files_[file]});
      }
    }
  }

  std::vector<std::string_view> keys_;
  Dictionary identities_;
  std::string identity_;
  std::optional<Cell> latest_key_;
  Code latest_ = kNone;
  Dictionary mapped_;
  std::vector<std::pair<std::string, Kind>> files_;
};

void describe_metrics(const Json& root, Sheet& sheet, hatchet::Columns& columns) {
  // The list of exclusive ones is not believed: Hatchet puts `Avg time/rank` in it.
  for (const Json& name : root.find("inclusive_metrics").items()) {
    sheet.metric(columns.called(name.string(), name)).scope = Scope::inclusive;
  }
  for (const Json& entry : root.find("coppice_metrics").members()) {
    const auto word = [&](const char* key) { return std::string(entry.at(key).string()); };
    const Field field{
        std::string(entry.key()), word("unit"),   word("native"),  word("alias"), word("scope"),
        word("combine"),          word("weight"), word("additive")};
    const std::uint32_t column = columns.called(entry.key(), entry);
    sheet.metric(column) = blaming(entry, [&] { return metric_of(field); });
  }
}

constexpr LongArrays kDataframe{R"("dataframe")"};

void read(const JsonFile& file) {
  const Graph graph(file);
  Profiles profiles(file.root);
  Sheet sheet;
  hatchet::Columns columns(sheet);
  const std::uint32_t node_column = columns.called("node", file.root);
  for (const std::string_view key : profiles.keys()) {
    columns.called(key, file.root);
  }
  const std::size_t key_columns = sheet.columns();
  describe_metrics(file.root, sheet, columns);
  const auto read_record = [&](const Json& record) {
    NodeId node = kNone;
    for (const Json& value : record.members()) {
      const std::uint32_t column = columns.called(value.key(), value);
      if (column == node_column) {
        node = graph.node(value);
      } else if (column >= key_columns) {
        put_if_number(sheet, column, value);
      }
    }
    if (node == kNone) {
      record.fail("a row names no node; the file is damaged");
    }
    sheet.end_row(node, profiles.keys().empty() ? 0 : profiles.number_of(record));
  };
  if (!profiles.keys().empty()) {
    constexpr std::size_t kBytesOfValue = 16;  // With its key; a row has at least two more.
    sheet.reserve(file.size / kBytesOfValue / 3, file.size / kBytesOfValue);
  }
  file.parser.each_piece(file.root.at("dataframe"), [&](const Json& records) {
    for (const Json& record : records.items()) {
      read_record(record);
    }
    if (profiles.keys().empty()) {
      sheet.write(file.draft);
    }
  });
  if (profiles.keys().empty()) {
    file.finish();
  } else if (profiles.metadata.empty()) {
    file.root.fail("the ensemble has no profile");
  } else {
    blaming(file.root, [&] { sheet.finish_each(file.draft, file.origin, profiles.metadata); });
  }
}

/// The graph comes first, and can be all that the head holds.
bool starts_with_graph(std::string_view head) {
  return json_starts_with(head, {"{", R"("graph")", ":", "[", "{", "", ":", "{", R"("data")"}) &&
         json_member(head, R"("children")", 4) == "[";
}

bool is_graph_frame(std::string_view head) {
  return starts_with_graph(head) || json_member(head, R"("dataframe_indices")") == "[";
}

bool is_thicket(std::string_view head) {
  return is_graph_frame(head) && json_member(head, R"("parents")", 4) == "[";
}

}  // namespace

Format thicket_json_format() { return json_format<read, kDataframe>("thicket-json", is_thicket); }
Format hatchet_json_format() {
  return json_format<read, kDataframe>("hatchet-json", is_graph_frame);
}

}  // namespace coppice
