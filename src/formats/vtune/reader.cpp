// The reports that are one table: hotspots, top-down and callstacks. All get the root `Total`.

#include "formats/vtune/reader.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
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

struct TableRow {
  Cells cells;  // None for a row that divides two stacks.
  Line line;
};

/// The table ends at a code fence, or where other text follows a blank line.
std::vector<TableRow> rows_of(const Header& header, Lines lines) {
  std::vector<TableRow> rows;
  for (const Line& line : lines.subspan(header.end)) {
    if (line.text.find_first_not_of(" \t,;|\"") == std::string_view::npos) {
      rows.push_back({{}, line});
    } else if (auto cells = header.layout.cells(line)) {
      rows.push_back({std::move(*cells), line});
    } else if (line.text.starts_with("```") || (!rows.empty() && rows.back().line.text.empty())) {
      break;
    } else {
      throw InputError(
          "this row does not fit the header of VTune's table; the report is cut short "
          "or damaged, or a paste has wrapped its lines",
          line.number);
    }
  }
  if (std::all_of(rows.begin(), rows.end(),
                  [](const TableRow& row) { return row.cells.empty(); })) {
    throw InputError("VTune's table has no rows; did the run collect any samples?");
  }
  return rows;
}

/// It comes before the quote around a name, unless a spreadsheet has saved the report.
std::size_t indentation_of(std::string_view line) {
  return line.substr(line.starts_with('"') ? 1 : 0).find_first_not_of(' ');
}

class TableReader {
 public:
  TableReader(ProfileDraft& draft, const Layout& layout)
      : draft_(draft), layout_(layout), root_(draft.node(kNone, kRoot)) {}

  /// Hotspots and top-down: a row is a node, below the nearest row that is indented less.
  void read_tree(std::vector<TableRow> rows) {
    std::erase_if(rows, [](const TableRow& row) { return row.cells.empty(); });
    const bool is_nested = layout_.headings()[0].ends_with("Stack");
    std::vector<std::size_t> parents;
    std::vector<std::pair<std::size_t, std::size_t>> open;  // The indentation and the row.
    std::map<std::tuple<std::size_t, Frame>, int> namesakes;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const std::size_t depth = is_nested ? indentation_of(rows[index].line.text) : 0;
      while (!open.empty() && open.back().first >= depth) {
        open.pop_back();
      }
      parents.push_back(open.empty() ? rows.size() : open.back().second);
      open.emplace_back(depth, index);
      ++namesakes[{parents.back(), frame(rows[index], 0)}];
    }
    std::map<std::tuple<std::size_t, Frame, std::string>, int> seen_at;
    std::vector<NodeId> nodes(rows.size() + 1, root_);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const TableRow& row = rows[index];
      if (!is_nested || index > 0 || row.cells[0] != kRoot.name) {
        Frame named = frame(row, 0);
        // Overloads and instances of a template differ only in their addresses, if at all.
        std::string place;
        if (namesakes[{parents[index], named}] > 1) {
          place = cell(row, "Start Address");
          const int seen = ++seen_at[{parents[index], named, place}];
          place += seen > 1 ? " #" + std::to_string(seen) : "";
        }
        named.file = place;
        nodes[index] = draft_.node(nodes[parents[index]], named);
        if (layout_.headings()[0] != "Function" && layout_.headings()[1] == "Function") {
          nodes[index] = draft_.node(nodes[index], frame(row, 1));
        }
      }
      measure(nodes[index], row);
    }
  }

  /// A hot function's row is followed by its stacks, each with the nearest caller first. The
  /// values in a stack's first row are the hot function's.
  void read_stacks(const std::vector<TableRow>& rows) {
    const TableRow* hot = nullptr;
    for (std::size_t at = 0; at < rows.size();) {
      const auto is_caller = [&](std::size_t index) {
        return index < rows.size() && !rows[index].cells.empty() && rows[index].cells[0].empty();
      };
      if (rows[at].cells.empty()) {
        ++at;
        continue;
      }
      if (!is_caller(at)) {
        if (!rows[at].cells[1].empty()) {
          throw InputError("callers cannot be told from hot functions; export the report as CSV",
                           rows[at].line.number);
        }
        hot = &rows[at++];
        if (!is_caller(at)) {
          measure(draft_.node(root_, frame(*hot, 0)), *hot);
        }
        continue;
      }
      if (hot == nullptr) {
        throw InputError("a stack comes before its function; is the start of the report missing?",
                         rows[at].line.number);
      }
      const std::size_t first = at;
      while (is_caller(at)) {
        ++at;
      }
      NodeId node = root_;
      for (std::size_t caller = at; caller-- > first;) {
        node = draft_.node(node, frame(rows[caller], 1));
      }
      measure(draft_.node(node, frame(*hot, 0)), rows[first]);
    }
  }

  /// Adds inclusive CPU time, which VTune gives as a percentage or not at all.
  void add_totals() {
    if (has_totals_) {
      return;
    }
    const MetricId metric = draft_.metric(metric_called(kInclusiveCpuTime));
    // Ids differ with what was read before, so sums follow the order of the rows instead.
    std::map<NodeId, std::size_t> place{{root_, 0}};
    std::vector<std::pair<NodeId, double>> totals{{root_, 0}};
    for (const auto& [node, time] : self_times_) {
      std::vector<NodeId> fresh;
      for (NodeId above = node; !place.contains(above); above = draft_.tree().parent(above)) {
        fresh.push_back(above);
      }
      for (; !fresh.empty(); fresh.pop_back()) {
        place[fresh.back()] = totals.size();
        totals.emplace_back(fresh.back(), 0);
      }
      totals[place[node]].second += time;
    }
    for (std::size_t index = totals.size(); index-- > 0 && !self_times_.empty();) {
      const auto [node, total] = totals[index];
      draft_.add_real(node, {}, metric, total);
      if (index > 0) {
        totals[place[draft_.tree().parent(node)]].second += total;
      }
    }
  }

 private:
  std::string_view cell(const TableRow& row, std::string_view heading) const {
    const auto column = layout_.find(heading);
    return column ? std::string_view(row.cells[*column]) : "";
  }

  Frame frame(const TableRow& row, std::size_t column) const {
    const std::string& heading = layout_.headings()[column];
    if (heading.find("Function") != std::string::npos) {
      return frame_of(row.cells[column], cell(row, "Module"));
    }
    return {.name = row.cells[column],
            .type = heading == "Module" ? "module" : "group",
            .module = heading == "Module" ? std::string_view(row.cells[column]) : ""};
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

  void measure(NodeId node, const TableRow& row) {
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      const std::string& heading = layout_.headings()[column];
      const auto quantity = is_label(heading) ? std::nullopt : quantity_in(row.cells[column]);
      if (!quantity) {
        continue;
      }
      const std::string name = metric_name(heading, *quantity);
      draft_.add_real(node, {}, draft_.metric(metric_called(name)), quantity->value);
      has_totals_ |= name == kInclusiveCpuTime;
      if (name == kCpuTime) {
        self_times_.emplace_back(node, quantity->value);
      }
    }
  }

  ProfileDraft& draft_;
  const Layout& layout_;
  NodeId root_;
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
  const std::vector<Line> lines = lines_of(head);
  return is_summary(lines) || find_header(lines);
}

void read(ProfileDraft& draft, std::string_view bytes, const Origin& origin) {
  const std::vector<Line> lines = lines_of(bytes);
  Origin hashed = origin;
  hashed.hash = hash_bytes(bytes);
  if (is_summary(lines)) {
    read_summaries(draft, lines, hashed);
    return;
  }
  const std::optional<Header> header = find_header(lines);
  if (!header) {
    throw InputError("it is no summary, hotspots, top-down or callstacks report of VTune");
  }
  TableReader reader(draft, header->layout);
  if (header->layout.headings()[1].ends_with("Function Stack")) {
    reader.read_stacks(rows_of(*header, lines));
  } else {
    reader.read_tree(rows_of(*header, lines));
  }
  reader.add_totals();
  draft.finish(hashed, hashed.hash);
}

}  // namespace coppice::vtune
