// A summary is a tree of `Name: value` lines with tables among them. Its figures go to the root,
// its hotspots below that, its task types to roots of their own and its platform to the metadata.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "coppice/core/date.hpp"
#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "formats/vtune/report.hpp"

namespace coppice::vtune {
namespace {

constexpr auto kNowhere = std::string_view::npos;
constexpr std::string_view kPlatform = "Collection and Platform Info";
constexpr std::string_view kThreads = "Total Thread Count";

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

struct Entry {
  std::size_t level = 0;
  std::string_view name;
  std::string_view value;
  char decimal = '.';

  std::optional<Quantity> quantity() const { return quantity_in(value, decimal); }
};

/// The delimiter, if this is the header of a summary in CSV; else 0.
char delimiter_of(std::string_view line) {
  constexpr std::string_view kStart = "Hierarchy Level";
  const bool is_header = line.starts_with(kStart) && line.size() > kStart.size() &&
                         line.substr(kStart.size() + 1).starts_with("Metric Name");
  return is_header ? line[kStart.size()] : '\0';
}

Entry text_entry(const Line& line) {
  const std::size_t level = std::min(line.text.find_first_not_of(" \t>"), line.text.size());
  const std::string_view text = trimmed(line.text.substr(level));
  // "NUMA: % of Remote Accesses: 0.0%" has a colon in its name.
  const std::size_t colon = text.find(':', text.starts_with("NUMA:") ? 5 : 0);
  return {level, trimmed(text.substr(0, colon)),
          colon == kNowhere ? "" : trimmed(text.substr(colon + 1)), line.decimal};
}

bool starts_summary(const Entry& entry) {
  return is_among(entry.name, {"Elapsed Time", kCpuTime}) && entry.quantity();
}

/// Any program may print an elapsed time.
bool is_peculiar(const Entry& entry) {
  return is_among(entry.name, {kThreads, kPlatform, "Effective Time", "Paused Time", "Top Hotspots",
                               "CPI Rate"});
}

/// `11:17:45 18/03/2024 UTC`.
std::optional<Period> date_in(std::string_view text) {
  if (text.size() != 23 || text[11] != '/' || !text.ends_with("UTC")) {
    return std::nullopt;
  }
  return parse_date(fmt::format("{}-{}-{}T{}Z", text.substr(15, 4), text.substr(12, 2),
                                text.substr(9, 2), text.substr(0, 8)));
}

[[noreturn]] void refuse_further_report(std::uint64_t line) {
  throw InputError("the file holds a summary and also this report; save each to a file", line);
}

class Summary {
 public:
  /// Whether the entry is of a further run.
  bool is_ended_by(const Entry& entry) const {
    return starts_summary(entry) &&
           (figures_.contains(entry.name) || is_in_platform_ || !hotspots_.empty() ||
            (entry.name == "Elapsed Time" && !is_report_));
  }
  bool is_report() const { return is_report_ && (!figures_.empty() || !hotspots_.empty()); }

  void add(const Entry& entry) {
    is_report_ |= is_peculiar(entry);
    while (!parents_.empty() && parents_.back().level >= entry.level) {
      parents_.pop_back();
    }
    if (entry.name == kThreads || (is_in_platform_ && !entry.value.empty())) {
      add_detail(entry);
    } else if (const auto quantity = entry.quantity(); quantity && is_open(entry)) {
      figures_.try_emplace(name_of(entry), quantity->value);
    }
    is_in_platform_ |= entry.name == kPlatform;
    device_ = is_among(entry.name, {"CPU", "GPU"}) ? entry.name : device_;
    if (is_among(entry.name, {"Effective Time", "Spin Time", "Overhead Time"})) {
      kind_of_time_ = entry.name;
    }
    constexpr std::size_t kDeepest = 16;
    if (parents_.size() < kDeepest && entry.name.size() < kLongestName) {
      parents_.push_back(entry);
    }
  }

  /// A title holds for one table. One of functions that has none is a further report.
  void start_table(const Layout& table) {
    const bool has_functions = table.find(kCpuTime) || table.find("CPU Time:Self");
    is_further_ =
        title_.empty() && has_functions && table.headings()[0].find("Function") != kNowhere;
    lists_hotspots_ = std::exchange(title_, "") == "Top Hotspots" || is_further_;
  }

  void add(const Layout& table, const RowCells& cells, const Line& line) {
    const std::vector<std::string_view>& row = cells.texts;
    const auto number = [&](std::string_view heading) {
      const auto column = table.find(heading);
      const auto quantity = column ? cells.quantities[*column] : std::nullopt;
      return quantity ? quantity->value : NAN;
    };
    const std::string& kind = table.headings()[0];
    // The report `hotspots` of the same run has the summary's rows, and those that it leaves out.
    if (std::exchange(is_further_, false)) {
      if (kind != "Function" || table.find("Function Stack") ||
          (!hotspots_.empty() && (hotspots_[0].name != row[0] ||
                                  std::abs(hotspots_[0].time - number(kCpuTime)) > 1e-3))) {
        refuse_further_report(line.number);
      }
      doubtful_table_ = hotspots_.empty() ? line.number : 0;
      hotspots_.clear();
    }
    if (kind == "Function" && lists_hotspots_) {
      const auto module = table.find("Module");
      hotspots_.push_back(
          {std::string(row[0]), std::string(module ? row[*module] : ""), number(kCpuTime)});
    } else if (kind == "Task Type") {
      tasks_.push_back({std::string(row[0]), number("Task Time"), number("Task Count")});
    } else if (kind == "Bandwidth Domain" && row[0].ends_with(", GB/sec")) {
      for (const std::string_view heading : {"Platform Maximum", "Observed Maximum", "Average"}) {
        figures_.try_emplace(
            fmt::format("{} GB/s {}", row[0].substr(0, row[0].rfind(',')), lowered(heading)),
            number(heading));
      }
    }
  }

  /// Where there are no top hotspots, only its sum shows that a further table is of this run.
  void check_further_table() const {
    const auto total = figures_.find(kCpuTime);
    if (doubtful_table_ != 0 &&
        (total == figures_.end() ||
         !(std::abs(listed_time() - total->second) <= total->second / 100))) {
      refuse_further_report(doubtful_table_);
    }
  }

  void note_title(std::string_view name) { title_ = name.starts_with("Top ") ? name : title_; }

  void write(ProfileDraft& draft) const {
    const NodeId root = draft.node(kNone, kRoot);
    const auto put = [&](NodeId node, std::string_view name, double value) {
      draft.add_real(node, {}, draft.metric(metric_called(name)), value);
    };
    const auto put_function = [&](const Frame& frame, double time) {
      const NodeId node = draft.node(root, frame);
      put(node, kCpuTime, time);
      put(node, kInclusiveCpuTime, time);
    };
    for (const auto& [name, value] : figures_) {
      put(root, name == kCpuTime ? kInclusiveCpuTime : name, value);
    }
    const double listed = listed_time();
    for (const Hotspot& hotspot : hotspots_) {
      put_function(frame_of(hotspot.name, hotspot.module), hotspot.time);
    }
    // What the rows leave of the total, beyond their rounding, is not lost.
    const auto total = figures_.find(kCpuTime);
    if (total == figures_.end() && !hotspots_.empty()) {
      put(root, kInclusiveCpuTime, listed);
    } else if (total != figures_.end() &&
               total->second - listed > 1e-3 * static_cast<double>(hotspots_.size())) {
      put_function({.name = "[Others]"}, total->second - listed);
    }
    for (const Task& task : tasks_) {
      const NodeId node = draft.node(kNone, {.name = task.name, .type = "task"});
      put(node, "Task Time", task.time);
      put(node, "Task Count", task.count);
    }
    for (const auto& [key, value] : details_) {
      draft.set_metadata(key, value.first, value.second);
    }
  }

 private:
  static constexpr std::size_t kLongestName = 80;

  struct Hotspot {
    std::string name, module;
    double time;
  };
  struct Task {
    std::string name;
    double time, count;
  };

  double listed_time() const {
    double sum = 0;
    for (const Hotspot& hotspot : hotspots_) {
      sum += hotspot.time;
    }
    return sum;
  }

  /// Lines before the first figure are the program's own output, or a poster's words.
  bool is_open(const Entry& entry) const {
    return entry.name.size() < kLongestName && (!figures_.empty() || starts_summary(entry));
  }

  /// As the columns of the other reports are named: `Spin Time:Other`.
  std::string name_of(const Entry& entry) const {
    // These are known even where a paste has lost the indentation.
    if (!kind_of_time_.empty() &&
        is_among(entry.name, {"Idle", "Poor", "Ok", "Ideal", "Over", "Imbalance or Serial Spinning",
                              "Lock Contention", "MPI Busy Wait Time", "Creation", "Scheduling",
                              "Reduction", "Atomics", "Other"})) {
      return fmt::format("{}:{}", kind_of_time_, entry.name);
    }
    std::string name;
    for (const Entry& parent : parents_) {
      if (!is_among(parent.name,
                    {"Elapsed Time", kCpuTime, "Effective Physical Core Utilization"})) {
        name.append(parent.name).append(":");
      }
    }
    return (starts_summary(entry) ? "" : name).append(entry.name);
  }

  void add_detail(const Entry& entry) {
    const bool is_of_device = is_among(entry.name, {"Name", "Frequency"});
    if (!is_of_device && parents_.empty() &&
        !is_among(entry.name, {kThreads, "Application Command Line", "Operating System",
                               "Computer Name", "User Name", "MPI Process Rank", "Result Size",
                               "Collection start time", "Collection stop time", "Collector Type",
                               "Logical CPU Count", "Max DRAM Single-Package Bandwidth",
                               "Level 2 capability", "Level 3 capability"})) {
      return;
    }
    std::pair value{std::string(entry.value), Kind::string};
    const auto quantity = entry.quantity();
    if (const auto date = date_in(entry.value)) {
      value = {std::to_string(date->first), Kind::date};
    } else if (quantity &&
               !is_among(entry.name, {"Operating System", "Computer Name", "User Name"})) {
      value = {fmt::format("{:.15g}", quantity->value), Kind::real};
      value.second = parse_integer(value.first) ? Kind::integer : Kind::real;
    }
    details_.try_emplace(
        is_of_device ? fmt::format("{} {}", device_, entry.name) : std::string(entry.name), value);
  }

  std::map<std::string, double, std::less<>> figures_;
  std::map<std::string, std::pair<std::string, Kind>> details_;
  std::vector<Hotspot> hotspots_;
  std::vector<Task> tasks_;
  std::vector<Entry> parents_;
  std::string_view kind_of_time_, title_, device_ = "CPU";
  bool is_in_platform_ = false;
  bool is_report_ = false;
  bool lists_hotspots_ = false;  // Of the latest table, as is the next until its first row.
  bool is_further_ = false;
  std::uint64_t doubtful_table_ = 0;  // Its first line.
};

/// Takes the column of levels off the lines of a summary in CSV; gives the entry of each.
std::vector<Entry> entries_of(std::vector<Line>& lines, CsvRecords& records) {
  std::vector<Entry> entries;
  char delimiter = 0;
  bool is_saved_again = false;  // A spreadsheet makes all rows as wide as the widest, and quotes.
  for (Line& line : lines) {
    if (delimiter == 0) {
      delimiter = delimiter_of(line.text);
      is_saved_again = delimiter != 0 && line.text.ends_with(delimiter);
    }
    if (is_saved_again) {
      line.text = line.text.substr(0, line.text.find_last_not_of(delimiter) + 1);
    }
    const std::size_t first = delimiter == 0 ? kNowhere : line.text.find(delimiter);
    const auto level = first == kNowhere ? std::nullopt : parse_natural(line.text.substr(0, first));
    if (!level) {
      entries.push_back(delimiter == 0 ? text_entry(line) : Entry());
      continue;
    }
    // Values are not quoted, though a command line has quotes and delimiters in it.
    line.text.remove_prefix(first + 1);
    const std::size_t second = line.text.find(delimiter);
    entries.push_back({*level, line.text.substr(0, second),
                       second == kNowhere ? "" : trimmed(line.text.substr(second + 1)),
                       line.decimal});
    if (std::string_view& value = entries.back().value;
        is_saved_again && value.starts_with('"') && std::ranges::count(value, '"') % 2 == 0) {
      records.restart(value, delimiter);
      value = records.next() && records.cells().size() == 1 ? records.cells()[0] : value;
    }
  }
  return entries;
}

}  // namespace

bool is_summary(Lines lines) {
  bool has_time = false;
  bool has_mark = false;
  for (std::size_t at = 0; at < lines.size() && !(has_time && has_mark); ++at) {
    const Entry entry = text_entry(lines[at]);
    const bool is_csv = delimiter_of(lines[at].text) != 0;
    const bool has_hotspots =
        entry.name == "Top Hotspots" && at + 1 < lines.size() && Layout::of(lines.subspan(at + 1));
    has_time |= is_csv || has_hotspots || starts_summary(entry);
    has_mark |= is_csv || is_peculiar(entry);
  }
  return has_time && has_mark;
}

void read_summaries(ProfileDraft& draft, Lines given, Origin origin) {
  std::vector<Line> lines(given.begin(), given.end());
  CsvRecords unquoted("", ',');
  const std::vector<Entry> entries = entries_of(lines, unquoted);
  const std::uint64_t first_index = origin.index;
  Summary summary;
  const auto finish = [&] {
    summary.check_further_table();
    if (summary.is_report()) {
      summary.write(draft);
      draft.finish(origin, origin.hash + origin.index);
      ++origin.index;
    }
    summary = Summary();
  };
  std::optional<Layout> table;
  RowCells row;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const Entry& entry = entries[at];
    if (entry.name.empty() || entry.name.starts_with('|')) {
      continue;
    }
    if (table && table->split(lines[at], row) && !starts_summary(entry)) {
      summary.add(*table, row, lines[at]);
      continue;
    }
    table = Layout::of(Lines(lines).subspan(at));
    if (table) {
      summary.start_table(*table);
      at += table->header_lines() - 1;
      continue;
    }
    if (summary.is_ended_by(entry)) {
      finish();
    }
    summary.note_title(entry.name);
    summary.add(entry);
  }
  finish();
  if (origin.index == first_index) {
    throw InputError(
        "this VTune summary has no elapsed time, CPU time or hotspot; is it cut short?");
  }
}

}  // namespace coppice::vtune
