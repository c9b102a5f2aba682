// timemory's tree JSON: under `timemory`, each component has a tree for each rank, whose entries
// hold an inclusive and an exclusive measurement of one value or several.

#include <fmt/core.h>

#include <cmath>

#include "coppice/model/units.hpp"
#include "formats/json_reader.hpp"

namespace coppice {
namespace {

/// Calls `use` for a value, or for each value of a pair or an array.
template <class Use>
void for_each_part(const Json& value, const Use& use) {
  if (value.form() != Json::Form::array && value.form() != Json::Form::object) {
    use(value);
    return;
  }
  for (const Json& part : value.form() == Json::Form::array ? value.items() : value.members()) {
    if (part.key() != "cereal_class_version") {
      use(part);
    }
  }
}

class Component {
 public:
  Component(const Json& component, ProfileDraft& draft, Sheet& sheet)
      : component_(component), draft_(draft), sheet_(sheet) {
    for_each_part(component.at("type"),
                  [&](const Json& name) { names_.push_back(trimmed(name.string())); });
    for_each_part(component.find("unit_repr"),
                  [&](const Json& unit) { units_.push_back(unit.string_or("")); });
    const std::string name = names_.size() == 1 ? std::string(names_[0]) : lowered(component.key());
    laps_ = add_column(amount(name + ".laps", "", Scope::exclusive));
  }

  void read(const Json& root, std::int64_t rank) {
    walk_tree(root, [&](const Json& entry, NodeId parent) {
      const Json data = entry.at("node");
      if (parent == kNone && data.at("hash").real() == 0) {
        return kNone;  // It only holds the real roots.
      }
      const NodeId node = add_node(draft_, parent, {.name = data.at("prefix").string()}, data);
      sheet_.position().on[kRank] = rank;
      JsonItems threads = data.find("tid").items();
      if (const Json* first = threads.next()) {
        const auto thread = static_cast<std::int64_t>(first->index(kNone, "possible threads"));
        sheet_.position().on[kThread] = threads.next() == nullptr ? thread : Position::kAbsent;
      }
      const Json inclusive = data.at("inclusive").at("entry");
      put_if_number(sheet_, laps_, inclusive.find("laps"));
      put(inclusive, 0);
      put(data.at("exclusive").at("entry"), 1);
      sheet_.end_row(node);
      if (sheet_.is_long() && is_unit_checked_) {
        blaming(component_, [&] { sheet_.write(draft_); });
      }
      return node;
    });
  }

 private:
  std::uint32_t add_column(const Metric& metric) {
    return blaming(component_, [&] { return sheet_.add_column(metric); });
  }

  /// The inclusive and the exclusive column of the next part.
  void add_part(bool is_of_pair) {
    const std::size_t part = columns_.size();
    const std::string name = part < names_.size() ? std::string(names_[part])
                                                  : fmt::format("{} {}", component_.key(), part);
    const std::string_view unit = units_.empty() ? "" : units_[std::min(part, units_.size() - 1)];
    const bool is_ratio = unit == "%" || unit.find('/') != std::string_view::npos;
    const bool is_size = is_of_pair && name.find("rss") != std::string::npos;
    if (is_ratio || is_size) {
      const Combine rule = is_ratio ? Combine::mean : Combine::max;
      columns_.push_back(
          {add_column(level(name, unit, rule)), add_column(level(name + " (exc)", unit, rule))});
    } else {
      columns_.push_back({add_column(amount(name + " (inc)", unit, Scope::inclusive)),
                          add_column(amount(name, unit, Scope::exclusive))});
    }
  }

  void put(const Json& measurement, std::size_t side) {
    const Json shown = measurement.find("repr_data");
    std::size_t part = 0;
    for_each_part(shown, [&](const Json& value) {
      if (part == columns_.size()) {
        add_part(shown.form() == Json::Form::object);
      }
      if (value) {
        blaming(value, [&, number = value.number()] { sheet_.put(columns_[part][side], number); });
      }
      ++part;
    });
    if (!is_unit_checked_ && shown.form() == Json::Form::number && shown.real() != 0) {
      check_unit(measurement.find("accum"), shown.real());
    }
  }

  /// Some versions show sizes in another unit than they name; that is then left unknown.
  void check_unit(const Json& bytes, double shown) {
    is_unit_checked_ = true;
    const Unit unit = parse_unit(sheet_.metric(columns_[0][0]).unit);
    if (unit.base == "byte" && bytes.form() == Json::Form::number && bytes.real() != 0 &&
        std::abs(std::log2(std::abs(unit.to_base(shown) / bytes.real()))) > 1) {
      for (const std::uint32_t column : columns_[0]) {
        sheet_.metric(column).unit.clear();
      }
    }
  }

  const Json& component_;
  ProfileDraft& draft_;
  Sheet& sheet_;
  std::vector<std::string_view> names_;
  std::vector<std::string_view> units_;
  std::uint32_t laps_;
  std::vector<std::array<std::uint32_t, 2>> columns_;
  bool is_unit_checked_ = false;
};

constexpr LongArrays kRanks{R"("mpi")", 3};

void read(const JsonFile& file) {
  Sheet sheet;
  for (const Json& component : file.root.at("timemory").members()) {
    Json ranks;
    for (const char* key : {"mpi", "upcxx", "graph"}) {
      ranks = ranks || component.form() != Json::Form::object ? ranks : component.find(key);
    }
    if (!ranks) {
      continue;
    }
    Component reader(component, file.draft, sheet);
    std::int64_t rank = 0;
    file.parser.each_piece(ranks, [&](const Json& some) {
      for (const Json& roots : some.items()) {
        if (roots.form() == Json::Form::object) {
          reader.read(roots, Position::kAbsent);
          continue;
        }
        for (const Json& root : roots.items()) {
          reader.read(root, rank);
        }
        ++rank;
      }
    });
    for (const char* key : {"mpi_size", "thread_count", "process_count"}) {
      if (const Json value = component.find(key); value.form() == Json::Form::number) {
        file.draft.set_metadata(key, value.text().first, value.text().second);
      }
    }
  }
  if (sheet.columns() == 0) {
    file.root.fail("no component has a call tree; record with TIMEMORY_TREE_OUTPUT=ON");
  }
  blaming(file.root, [&] { sheet.write(file.draft); });
  file.finish();
}

/// The flat JSON and the metadata that timemory writes beside its trees have no `node`.
bool recognises(std::string_view head) {
  return json_member(head, R"("timemory")") == "{" &&
         (json_member(head, R"("node")", 6) == "{" || json_member(head, R"("node")", 5) == "{");
}

}  // namespace

Format timemory_format() { return json_format<read, kRanks>("timemory", recognises); }

}  // namespace coppice
