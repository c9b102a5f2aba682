// The reports that are one table: hotspots, top-down and callstacks. All get the root `Total`.

#include "formats/vtune/reader.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "formats/id_map.hpp"
#include "formats/pasted_text.hpp"
#include "formats/vtune/report.hpp"

namespace coppice::vtune {
namespace {

struct Header {
  Layout layout;
  std::size_t end;  // The index of the first row among the lines.
};

/// A table of anyone's may have a function and its CPU time; these headings are VTune's alone.
bool is_peculiar(const Layout& layout) {
  const auto has = [&](std::string_view heading) { return layout.find(heading).has_value(); };
  const Cells& headings = layout.headings();
  return has("Function (Full)") ||
         std::any_of(headings.begin(), headings.end(),
                     [](const std::string& name) { return name.starts_with("CPU Time:"); }) ||
         (has(kCpuTime) && (has("Function Stack") || has("Memory Bound(%)") || has("CPI Rate") ||
                            (has("Function") && has("Module"))));
}

std::optional<Header> find_header(Lines lines) {
  constexpr std::size_t kMostLinesBefore = 200;
  for (std::size_t at = 0; at < std::min(lines.size(), kMostLinesBefore); ++at) {
    if (const auto layout = Layout::of(lines.subspan(at)); layout && is_peculiar(*layout)) {
      return Header{*layout, at + layout->header_lines()};
    }
  }
  return std::nullopt;
}

/// VTune puts what a row stands for first. Further right, the same heading only describes it.
void refuse_reordered(const Layout& layout, const Line& header) {
  const Cells& headings = layout.headings();
  const auto first_measure = std::find_if_not(headings.begin(), headings.end(), is_label);
  const auto names_rows = [](const std::string& heading) {
    return heading == "Function" || heading.ends_with("Function Stack");
  };
  const bool starts_with_detail =
      headings[0] == "Start Address" || headings[0] == "Function (Full)";
  if (std::any_of(starts_with_detail ? headings.begin() : first_measure, headings.end(),
                  names_rows)) {
    throw InputError(
        "the columns are not in VTune's order, so the rows cannot be told apart; use the report as "
        "VTune wrote it",
        header.number);
  }
}

/// It comes before the quote around a name, unless a spreadsheet has saved the report.
std::size_t indentation_of(std::string_view line) {
  return line.substr(line.starts_with('"') ? 1 : 0).find_first_not_of(' ');
}

class TableReader {
 public:
  /// The table ends at a code fence, or where other text follows a blank line.
  TableReader(ProfileDraft& draft, const Layout& layout, Lines lines)
      : draft_(draft),
        layout_(layout),
        root_(draft.node(kNone, kRoot)),
        metrics_(layout.headings().size()) {
    const std::optional<std::size_t> module = layout.find("Module");
    const std::optional<std::size_t> address = layout.find("Start Address");
    rows_.reserve(lines.size());
    bool follows_blank = false;
    for (const Line& line : lines) {
      if (line.text.find_first_not_of(" \t,;|\"") == std::string_view::npos) {
        follows_blank = true;
      } else if (layout.split(line, cells_)) {
        const std::vector<std::string_view>& texts = cells_.texts;
        keep_values();
        rows_.push_back({{texts[0], texts[1]},
                         module ? texts[*module] : "",
                         address ? texts[*address] : "",
                         &line,
                         values_.size(),
                         std::exchange(follows_blank, false)});
      } else if (line.text.starts_with("```") || (follows_blank && (&line - 1)->text.empty())) {
        rest = lines.subspan(&line - lines.data());
        break;
      } else {
        throw InputError(
            "this row does not fit the header of VTune's table; the report is cut short "
            "or damaged, or a paste has wrapped its lines",
            line.number);
      }
    }
    // A sum that someone has added in a spreadsheet.
    if (rows_.size() > 1 && rows_.back().names[0] == kRoot.name && !is_nested() &&
        rows_.back().module.empty() && rows_.back().address.empty()) {
      rows_.pop_back();
    }
  }

  bool has_rows() const { return !rows_.empty(); }

  /// Hotspots and top-down: a row is a node, below the nearest row that is indented less.
  void read_tree() {
    const std::vector<Row> parents = parents_of_rows();
    const Mask has_namesake = namesakes(parents);
    const bool has_function =
        layout_.headings()[0] != "Function" && layout_.headings()[1] == "Function";
    std::map<std::tuple<Row, Frame, std::string>, int> seen_at;
    std::vector<NodeId> nodes(rows_.size(), root_);
    for (Row row = 0; row < rows_.size(); ++row) {
      if (row > 0 || !is_nested() || rows_[row].names[0] != kRoot.name) {
        Frame named = frame(row, 0);
        // Overloads and instances of a template differ only in their addresses, if at all.
        std::string place;
        if (has_namesake[row] != 0) {
          place = rows_[row].address;
          const int seen = ++seen_at[{parents[row], named, place}];
          place += seen > 1 ? " #" + std::to_string(seen) : "";
        }
        named.file = place;
        nodes[row] = draft_.node(parents[row] == kNone ? root_ : nodes[parents[row]], named);
        if (has_function) {
          nodes[row] = draft_.node(nodes[row], frame(row, 1));
        }
      }
      measure(nodes[row], row);
    }
  }

  /// A hot function's row is followed by its stacks, each with the nearest caller first. The
  /// values in a stack's first row are the hot function's.
  void read_stacks() {
    const auto is_caller = [&](Row row) {
      return row < rows_.size() && rows_[row].names[0].empty();
    };
    Row hot = kNone;
    for (Row at = 0; at < rows_.size();) {
      if (!is_caller(at)) {
        if (!rows_[at].names[1].empty()) {
          throw InputError("callers cannot be told from hot functions; export the report as CSV",
                           rows_[at].line->number);
        }
        hot = at++;
        if (!is_caller(at)) {
          measure(draft_.node(root_, frame(hot, 0)), hot);
        }
        continue;
      }
      if (hot == kNone) {
        throw InputError("a stack comes before its function; is the start of the report missing?",
                         rows_[at].line->number);
      }
      const Row first = at++;
      while (is_caller(at) && !rows_[at].follows_blank && !has_self_time(at)) {
        ++at;
      }
      NodeId node = root_;
      for (Row caller = at; caller-- > first;) {
        node = draft_.node(node, frame(caller, 1));
      }
      measure(draft_.node(node, frame(hot, 0)), first);
    }
  }

  /// Adds inclusive CPU time, which VTune gives as a percentage or not at all.
  void add_totals() {
    if (has_totals_) {
      return;
    }
    const MetricId metric = draft_.metric(metric_called(kInclusiveCpuTime));
    // Ids differ with what was read before, so sums follow the order of the rows instead.
    IdMap place;
    place[root_] = 0;
    std::vector<NodeId> fresh;
    std::vector<std::pair<NodeId, double>> totals{{root_, 0}};
    for (const auto& [node, time] : self_times_) {
      for (NodeId above = node; place.find(above) == kNone; above = draft_.tree().parent(above)) {
        fresh.push_back(above);
      }
      for (; !fresh.empty(); fresh.pop_back()) {
        place[fresh.back()] = totals.size();
        totals.emplace_back(fresh.back(), 0);
      }
      totals[place.find(node)].second += time;
    }
    for (std::size_t index = totals.size(); index-- > 0 && !self_times_.empty();) {
      const auto [node, total] = totals[index];
      draft_.add_real(node, {}, metric, total);
      if (index > 0) {
        totals[place.find(draft_.tree().parent(node))].second += total;
      }
    }
  }

  Lines rest;  ///< What follows the table.

 private:
  struct TableRow {
    std::array<std::string_view, 2> names;  // Its first cells.
    std::string_view module;
    std::string_view address;
    const Line* line;
    std::size_t end;  // Of its values.
    bool follows_blank;
  };
  struct Value {
    MetricId metric;
    bool is_self_time;
    double value;
  };

  bool is_nested() const { return layout_.headings()[0].ends_with("Stack"); }

  std::vector<Row> parents_of_rows() const {
    std::vector<Row> parents(rows_.size(), kNone);
    std::vector<std::pair<std::size_t, Row>> open;  // The indentation and the row.
    for (Row row = 0; row < rows_.size() && is_nested(); ++row) {
      const std::size_t depth = indentation_of(rows_[row].line->text);
      while (!open.empty() && open.back().first >= depth) {
        open.pop_back();
      }
      parents[row] = open.empty() ? kNone : open.back().second;
      open.emplace_back(depth, row);
    }
    return parents;
  }

  /// Marks the rows that have the parent and the frame of another.
  Mask namesakes(std::span<const Row> parents) const {
    Mask marks(rows_.size(), 0);
    HashIndex index;
    for (Row row = 0; row < rows_.size(); ++row) {
      const Frame own = frame(row, 0);
      const std::uint64_t hash =
          hash_with(hash_with(hash_bytes(own.name), hash_bytes(own.module) >> 1U), parents[row]);
      const Row first = index.find(hash, [&](Row other) {
        return parents[other] == parents[row] && frame(other, 0) == own;
      });
      if (first == kNone) {
        index.insert(hash, row);
      } else {
        marks[first] = marks[row] = 1;
      }
    }
    return marks;
  }

  Frame frame(Row row, std::size_t column) const {
    const std::string& heading = layout_.headings()[column];
    const std::string_view name = rows_[row].names[column];
    if (heading.find("Function") != std::string::npos) {
      return frame_of(name, rows_[row].module);
    }
    return {.name = name,
            .type = heading == "Module" ? "module" : "group",
            .module = heading == "Module" ? name : ""};
  }

  /// `CPU Time:Spin Time:Self` is `Spin Time`. A total is a percentage unless it has a unit.
  static std::string metric_name(std::string name, const Quantity& quantity) {
    if (const std::size_t self = name.rfind(":Self"); self != std::string::npos) {
      name.erase(self, 5);
    }
    if (name.starts_with("CPU Time:") && name.find(" Time", 8) != std::string::npos) {
      name.erase(0, 9);
    }
    const bool is_share =
        quantity.unit == "%" || (name.ends_with(":Total") && quantity.unit.empty());
    return is_share && name.find('%') == std::string::npos ? name + "(%)" : name;
  }

  void keep_values() {
    for (std::size_t column = 0; column < metrics_.size(); ++column) {
      if (const std::optional<Quantity>& quantity = cells_.quantities[column]) {
        const std::string_view unit = quantity->unit;
        std::optional<Value>& kind = metrics_[column][unit.empty() ? 0 : unit == "%" ? 1 : 2];
        if (!kind) {
          const std::string name = metric_name(layout_.headings()[column], *quantity);
          kind = Value{draft_.metric(metric_called(name)), name == kCpuTime, 0};
          has_totals_ |= name == kInclusiveCpuTime;
        }
        values_.push_back({kind->metric, kind->is_self_time, quantity->value});
      }
    }
  }

  std::span<const Value> values_of(Row row) const {
    return std::span(values_).first(rows_[row].end).subspan(row == 0 ? 0 : rows_[row - 1].end);
  }

  bool has_self_time(Row row) const {
    return std::ranges::any_of(values_of(row),
                               [](const Value& one) { return one.is_self_time && one.value > 0; });
  }

  void measure(NodeId node, Row row) {
    for (const Value& one : values_of(row)) {
      draft_.add_real(node, {}, one.metric, one.value);
      if (one.is_self_time) {
        self_times_.emplace_back(node, one.value);
      }
    }
  }

  ProfileDraft& draft_;
  const Layout& layout_;
  NodeId root_;
  RowCells cells_;
  Buffer<TableRow> rows_;
  Buffer<Value> values_;
  std::vector<std::array<std::optional<Value>, 3>> metrics_;  // By column, and by a value's unit.
  std::vector<std::pair<NodeId, double>> self_times_;
  bool has_totals_ = false;
};

}  // namespace

bool recognises(std::string_view head) {
  // An archive of reports holds their text too, between zero bytes.
  if (head.find('\0') != std::string_view::npos ||
      (head.find(" Time") == std::string_view::npos &&
       head.find("Function (Full)") == std::string_view::npos)) {
    return false;
  }
  std::string plain;
  const std::vector<Line> lines = lines_of(without_decoration(head, plain));
  return is_summary(lines) || find_header(lines);
}

void read(ProfileDraft& draft, std::string_view bytes, const Origin& origin) {
  std::string plain;
  const std::vector<Line> lines = lines_of(without_decoration(bytes, plain));
  Origin hashed = origin;
  hashed.hash = hash_bytes(bytes);
  if (is_summary(lines)) {
    read_summaries(draft, lines, hashed);
    return;
  }
  Lines rest = lines;
  for (std::optional<Header> header; (header = find_header(rest));) {
    refuse_reordered(header->layout, rest[header->end - header->layout.header_lines()]);
    TableReader reader(draft, header->layout, rest.subspan(header->end));
    rest = reader.rest;
    if (!reader.has_rows()) {
      continue;
    }
    if (header->layout.headings()[1].ends_with("Function Stack")) {
      reader.read_stacks();
    } else {
      reader.read_tree();
    }
    reader.add_totals();
    draft.finish(hashed, hashed.hash + hashed.index);
    ++hashed.index;
  }
  if (hashed.index == origin.index) {
    throw InputError(find_header(lines)
                         ? "VTune's table has no rows; did the run collect any samples?"
                         : "it is no summary, hotspots, top-down or callstacks report of VTune");
  }
}

}  // namespace coppice::vtune
