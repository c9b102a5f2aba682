// TAU's profile.RANK.CONTEXT.THREAD files, in one folder or in a MULTI__ folder for each metric.

#include <fmt/core.h>

#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "coppice/core/text.hpp"
#include "formats/decimal.hpp"
#include "formats/parallel_run.hpp"
#include "formats/plain_reader.hpp"
#include "formats/profile_folder.hpp"
#include "formats/xml.hpp"
#include "io/text_lines.hpp"

namespace coppice {
namespace {

constexpr std::string_view kFilePrefix = "profile.";
constexpr std::string_view kFolderPrefix = "MULTI__";
constexpr std::string_view kMark = " templated_functions";
constexpr std::string_view kArrow = " => ";

struct ThreadFile {
  Position position;
  std::string path;  // Below the profile's folder.
};

std::optional<Position> position_of(std::string_view name) {
  name.remove_prefix(kFilePrefix.size());
  const std::size_t first = name.find('.');
  const std::size_t last = name.rfind('.');
  if (first == last || !parse_natural(name.substr(first + 1, last - first - 1))) {
    return std::nullopt;
  }
  const auto rank = parse_integer(name.substr(0, first));
  const auto thread = parse_integer(name.substr(last + 1));
  return rank && thread ? std::optional(Position{{*rank, *thread, Position::kAbsent}})
                        : std::nullopt;
}

/// Those of the sorted names that have a prefix.
std::span<const std::string> starting_with(std::span<const std::string> names,
                                           std::string_view prefix) {
  const auto first = std::lower_bound(names.begin(), names.end(), prefix);
  return {first, std::partition_point(first, names.end(), [&](const std::string& name) {
            return name.starts_with(prefix);
          })};
}

std::vector<ThreadFile> thread_files(const std::string& path, std::span<const std::string> names) {
  std::vector<ThreadFile> files;
  const auto add = [&](const std::string& folder, std::span<const std::string> entries) {
    for (const std::string& name : starting_with(entries, kFilePrefix)) {
      if (const std::optional<Position> position = position_of(name)) {
        files.push_back({*position, folder + name});
      }
    }
  };
  add("", names);
  if (files.empty()) {
    for (const std::string& folder : starting_with(names, kFolderPrefix)) {
      try {
        add(folder + "/", folder_entries(path_from(path, folder)));
      } catch (const InputError&) {
        continue;  // The walk comes to it, and says what is wrong.
      }
    }
  }
  return files;
}

/// TAU marks a timer that it stopped measuring in some rows and threads only.
std::string_view plain_name(std::string_view name) {
  constexpr std::string_view kThrottled = "[THROTTLED]";
  name = trimmed(name);
  return name.ends_with(kThrottled) ? trimmed(name.substr(0, name.size() - kThrottled.size()))
                                    : name;
}

/// The place of the last quote before the groups.
std::size_t end_of_name(std::string_view row) {
  constexpr std::string_view kGroup = " GROUP=\"";
  const auto quote_before = [&](std::size_t end) {
    const void* found = ::memrchr(row.data(), '"', end);
    return found == nullptr ? 0 : static_cast<const char*>(found) - row.data();
  };
  const std::size_t last = quote_before(row.size());
  for (std::size_t quote = last; quote > 0; quote = quote_before(quote)) {
    if (row.substr(0, quote + 1).ends_with(kGroup)) {
      return quote_before(quote);
    }
  }
  return last;
}

// A header precedes every row, and padding follows the file, as `decimal` needs.
std::optional<std::int64_t> count_in(std::string_view word) {
  std::uint64_t count = 0;
  return decimal::parse_digits(word.begin(), word.end(), count) ? count : parse_integer(word);
}
std::optional<double> cost_in(std::string_view word) {
  double cost = 0;
  return decimal::parse_unsigned_real(word.begin(), word.end(), cost) ? cost : parse_real(word);
}

struct Measure {
  std::int64_t calls = 0;
  std::int64_t child_calls = 0;
  double exclusive = 0;
  double inclusive = 0;

  /// Counts wrap around, which only those of a damaged file do.
  void add(const Measure& part, int sign) {
    const auto sum = [sign](std::uint64_t left, std::uint64_t right) {
      return static_cast<std::int64_t>(sign > 0 ? left + right : left - right);
    };
    calls = sum(calls, part.calls);
    child_calls = sum(child_calls, part.child_calls);
    exclusive += sign * part.exclusive;
    inclusive += sign * part.inclusive;
  }
};

/// A file has a flat row for each timer, and may have rows for call paths that split those up.
/// What the paths leave of a flat row makes its timer a root.
class TauReader {
 public:
  explicit TauReader(ProfileDraft& draft) : draft_(draft) {}

  /// Counts of calls repeat in the files of a thread's other metrics.
  void read_file(std::string_view text, const Position& position, bool counts_calls) {
    TextLines lines(text);
    std::string_view line;
    lines.next(line);
    const std::size_t mark = line.find(kMark);
    const auto count = parse_natural(line.substr(0, mark));
    if (!count || mark == std::string_view::npos) {
      lines.fail("it does not start with the number of TAU's timers");
    }
    choose_metric(line.substr(mark + kMark.size()));
    if (!lines.next(line) || !line.starts_with("# Name Calls Subrs Excl Incl")) {
      lines.fail("the names of the columns are missing");
    }
    if (!std::exchange(has_metadata_, true)) {
      read_metadata(line, lines);
    }
    rows_.clear();
    for (std::uint64_t row = 0; row < *count; ++row) {
      if (!lines.next(line)) {
        lines.fail("there are fewer timers than the first line says");
      }
      read_row(line, row, lines);
    }
    if (!lines.next(line) || !line.ends_with(" aggregates")) {
      lines.fail("the timers do not end where the first line says");
    }
    add_rows(position, counts_calls);
  }

  void describe_tree() const {
    if (has_cut_paths_) {
      draft_.set_metadata("coppice.tree",
                          "call paths that TAU_CALLPATH_DEPTH cut short hang from the root '...'");
    } else if (!has_paths_) {
      draft_.set_metadata("coppice.tree",
                          "flat profile: every timer is a root, so inclusive values overlap");
    }
  }

 private:
  /// A timer, or a path of timers.
  struct Label {
    Code first;
    Code last;
    bool is_sampled = false;
    bool is_call_site = false;
    std::array<NodeId, 2> node{kNone, kNone};  // With the whole path, and with a cut one.
    Measure rest;                              // These two are of a timer in the file being read.
    bool has_row = false;
  };
  struct Metrics {
    MetricId calls;
    MetricId child_calls;
    MetricId exclusive;
    MetricId inclusive;
  };

  void choose_metric(std::string_view ending) {
    constexpr std::string_view kNamed = "_MULTI_";
    const std::string name(ending.starts_with(kNamed)  ? trimmed(ending.substr(kNamed.size()))
                           : ending.starts_with("_hw") ? "COUNTER"
                                                       : "TIME");
    if (std::exchange(metric_name_, name) == name) {
      return;
    }
    const bool is_time = name.find("TIME") != std::string::npos && !name.starts_with("PAPI");
    const auto count = [&](std::string_view what) {
      return draft_.metric(amount(what, "", Scope::exclusive), Type::integer);
    };
    const auto cost = [&](const char* kind, Scope scope) {
      return draft_.metric(amount(name + kind, is_time ? "usec" : "", scope));
    };
    timed_ = {count("calls"), count("child calls"), cost("", Scope::exclusive),
              cost(" (inc)", Scope::inclusive)};
    // Samples measure the timers' time again, so they must not add to it.
    sampled_ = {draft_.metric(level("samples taken", "", Combine::sum), Type::integer), kNone,
                cost(" sampled", Scope::exclusive), cost(" sampled (inc)", Scope::inclusive)};
  }

  void read_metadata(std::string_view line, const TextLines& lines) {
    const std::size_t start = line.find("<metadata>");
    if (start == std::string_view::npos) {
      return;
    }
    try {
      const XmlDocument xml(line.substr(start));
      for (const pugi::xml_node attribute : xml.root("metadata").children("attribute")) {
        const std::string_view key = attribute.child("name").text().get();
        if (!key.empty() && key != "Metric Name") {
          draft_.set_metadata(key, attribute.child("value").text().get());
        }
      }
    } catch (const InputError& error) {
      throw InputError(error.what(), lines.number());
    }
  }

  /// `"NAME" CALLS SUBRS EXCL INCL 0 GROUP="GROUPS"`, where the name may hold quotes.
  void read_row(std::string_view line, std::size_t row, const TextLines& lines) {
    order_.resize(std::max(order_.size(), row + 1), kNone);
    const std::size_t close = end_of_name(line);
    if (!line.starts_with('"') || close == 0) {
      lines.fail("a timer has no name in quotes");
    }
    std::string_view rest = line.substr(close + 1);
    const auto next = [&](const auto& parse) {
      rest.remove_prefix(std::min<std::size_t>(rest.size(), 1));
      const std::string_view word(rest.begin(), std::find(rest.begin(), rest.end(), ' '));
      rest.remove_prefix(word.size());
      const auto number = parse(word);
      if (!number) {
        lines.fail("a timer has " + in_quotes(word) + " where a number belongs");
      }
      return *number;
    };
    const Measure measure{next(count_in), next(count_in), next(cost_in), next(cost_in)};
    // Rows for a parameter's value or a call site repeat the cost of their timer.
    if (rest.find("TAU_PARAM") == std::string_view::npos) {
      const std::string_view name = plain_name(line.substr(1, close - 1));
      Code& label = order_[row];
      label = label != kNone && names_.text(label) == name ? label : label_of(name);
      if (!labels_[label].is_call_site) {
        rows_.emplace_back(label, measure);
      }
    }
  }

  Code timer_of(std::string_view name) {
    const Code code = names_.intern(name);
    if (code == labels_.size()) {
      labels_.push_back({code, code,
                         name.starts_with("[SAMPLE]") || name.starts_with("[CONTEXT]") ||
                             name.starts_with("[UNWIND]") || name.starts_with("[SUMMARY]"),
                         name.starts_with("[CALLSITE]")});
    }
    return code;
  }

  Code label_of(std::string_view name) {
    const std::size_t known = labels_.size();
    const Code code = timer_of(name);
    const std::size_t arrow = code < known ? std::string_view::npos : name.find(kArrow);
    if (arrow != std::string_view::npos) {
      const Code first = timer_of(plain_name(name.substr(0, arrow)));
      const Code last = timer_of(plain_name(name.substr(name.rfind(kArrow) + kArrow.size())));
      labels_[code] = {first, last, labels_[last].is_sampled, labels_[last].is_call_site};
    }
    return code;
  }

  NodeId node_of(Code label, bool is_cut) {
    NodeId& node = labels_[label].node[is_cut ? 1 : 0];
    if (node != kNone) {
      return node;
    }
    std::string_view path = names_.text(label);
    NodeId parent = kNone;
    if (const std::size_t arrow = path.rfind(kArrow); arrow != std::string_view::npos) {
      const Code caller = names_.find(plain_name(path.substr(0, arrow)));
      parent = caller == kNone ? kNone : labels_[caller].node[is_cut ? 1 : 0];
      path.remove_prefix(parent == kNone ? 0 : arrow + kArrow.size());
    }
    if (parent == kNone && is_cut) {
      parent = draft_.node(kNone, {"...", "unknown"});
    }
    for (std::size_t arrow = 0; (arrow = path.find(kArrow)) != std::string_view::npos;) {
      parent = draft_.node(parent, {plain_name(path.substr(0, arrow))});
      path.remove_prefix(arrow + kArrow.size());
    }
    return node = draft_.node(parent, {plain_name(path)});
  }

  void add_rows(const Position& position, bool counts_calls) {
    for (const auto& [code, measure] : rows_) {
      labels_[labels_[code].last].rest.add(measure, labels_[code].last == code ? 1 : -1);
    }
    for (const auto& [code, measure] : rows_) {
      Label& label = labels_[code];
      const bool is_path = label.last != code;
      const bool is_cut = labels_[label.first].rest.calls <= 0;
      if (!is_path && (is_cut || std::exchange(label.has_row, true))) {
        continue;
      }
      has_paths_ = has_paths_ || (is_path && !label.is_sampled);
      has_cut_paths_ = has_cut_paths_ || is_cut;
      const NodeId node = node_of(code, is_cut);
      const Measure& values = is_path ? measure : label.rest;
      const Metrics& metrics = label.is_sampled ? sampled_ : timed_;
      draft_.add_real(node, position, metrics.exclusive, values.exclusive);
      draft_.add_real(node, position, metrics.inclusive, values.inclusive);
      if (counts_calls) {
        draft_.add(node, position, metrics.calls, Cell::of_integer(values.calls));
      }
      if (counts_calls && metrics.child_calls != kNone) {
        draft_.add(node, position, metrics.child_calls, Cell::of_integer(values.child_calls));
      }
    }
    for (const auto& row : rows_) {
      labels_[labels_[row.first].last].rest = {};
      labels_[row.first].has_row = false;
    }
  }

  ProfileDraft& draft_;
  Dictionary names_;
  Buffer<Label> labels_;  // By their code in `names_`.
  Buffer<std::pair<Code, Measure>> rows_;
  std::vector<Code> order_;  // The label of each row of the file before, which the next mostly has.
  std::optional<std::string> metric_name_;
  Metrics timed_{};
  Metrics sampled_{};
  bool has_metadata_ = false;
  bool has_paths_ = false;
  bool has_cut_paths_ = false;
};

/// Every rank writes a file for its main thread, and the same files for every metric.
void refuse_missing(std::span<const ThreadFile> files) {
  const auto refuse = [](std::string_view folder, std::string_view name) {
    throw InputError(fmt::format("{} is missing, so means over ranks would be wrong; restore it",
                                 in_quotes(std::string(folder).append(name))));
  };
  std::set<std::string_view> folders;
  std::map<std::string_view, std::set<std::string_view>> folders_with;
  std::int64_t next_rank = 0;
  for (const ThreadFile& file : files) {
    const auto [rank, thread, step] = file.position.on;
    if (rank > next_rank || (rank == next_rank && thread > 0)) {
      refuse(folder_of(file.path), fmt::format("profile.{}.0.0", next_rank));
    }
    next_rank = std::max<std::int64_t>(rank + 1, 0);
    folders.insert(folder_of(file.path));
    folders_with[file_name(file.path)].insert(folder_of(file.path));
  }
  for (const auto& [name, having] : folders_with) {
    for (const std::string_view folder : folders) {
      if (!having.contains(folder)) {
        refuse(folder, name);
      }
    }
  }
}

void read(ProfileDraft& draft, std::string_view /*bytes*/, const Origin& origin) {
  const std::string path(origin.path);
  std::vector<ThreadFile> files = thread_files(path, folder_entries(path));
  sort_by_position(files);
  refuse_missing(files);
  ProfileFolder folder(path);
  TauReader reader(draft);
  std::set<std::string_view> threads;
  for (const ThreadFile& file : files) {
    const bool is_new = threads.insert(file_name(file.path)).second;
    folder.read(file.path,
                [&](std::string_view text) { reader.read_file(text, file.position, is_new); });
  }
  reader.describe_tree();
  note_ranks(draft, files);
  draft.finish(origin, folder.hash());
}

std::vector<std::string> files_of_folder(const std::string& path,
                                         const std::vector<std::string>& names) {
  std::vector<std::string> files;
  bool is_tau = false;
  for (ThreadFile& file : thread_files(path, names)) {
    is_tau = is_tau || ProfileFolder(path).has_mark(file.path, kMark);
    files.push_back(std::move(file.path));
  }
  return is_tau ? files : std::vector<std::string>();
}

}  // namespace

Format tau_format() { return {"tau", "", nullptr, plain_reader<read>, files_of_folder}; }

}  // namespace coppice
