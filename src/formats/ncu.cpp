// What Nsight Compute prints with --csv, amid the output of the program: the page `details`, with a
// row for each launch and metric, or the page `raw`, with a column for each metric.

#include <cstring>

#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"
#include "formats/plain_reader.hpp"
#include "io/spelled_cells.hpp"
#include "io/text_lines.hpp"

namespace coppice {
namespace {

constexpr std::string_view kHeader = R"("ID","Process ID",)";
constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::size_t kMostMetrics = 20'000;

/// The prefixes that ncu may choose anew for each value.
struct Scale {
  std::string_view spellings;  // Each between blanks.
  std::string_view unit;
  double factor;
};

constexpr std::array<Scale, 14> kScales{{
    {" ns nsecond ", "nsec", 1},
    {" us usecond ", "nsec", 1e3},
    {" ms msecond ", "nsec", 1e6},
    {" s second ", "nsec", 1e9},
    {" Kbyte ", "byte", 1e3},
    {" Mbyte ", "byte", 1e6},
    {" Gbyte ", "byte", 1e9},
    {" Tbyte ", "byte", 1e12},
    {" Pbyte ", "byte", 1e15},
    {" Khz ", "hz", 1e3},
    {" Mhz ", "hz", 1e6},
    {" Ghz ", "hz", 1e9},
    {" KiB ", "byte", 0x1p10},
    {" MiB ", "byte", 0x1p20},
}};

/// The unit in which values are stored, and what turns them into it.
std::pair<std::string, double> plain_unit(std::string_view spelling) {
  const auto plain = [](std::string_view part) {
    const std::string word = " " + std::string(part) + " ";
    for (const Scale& scale : kScales) {
      if (scale.spellings.find(word) != kNowhere && part.find(' ') == kNowhere) {
        return std::pair(std::string(scale.unit), scale.factor);
      }
    }
    return std::pair(std::string(part), 1.0);
  };
  const std::size_t slash = spelling.find('/');
  const auto [over, factor] = plain(spelling.substr(0, slash));
  if (slash == kNowhere) {
    return {over, factor};
  }
  const auto [under, divisor] = plain(spelling.substr(slash + 1));
  if (under != "nsec") {
    return {over + "/" + under, factor / divisor};
  }
  return {over == "cycle" ? "hz" : over + "/sec", factor * (1e9 / divisor)};
}

/// Whether the values of a kernel's launches add up, unlike rates, shares and settings.
bool is_amount(std::string_view name) {
  return name.ends_with(".sum") || name.starts_with("gpu__time_duration") || name == "Duration" ||
         name == "Elapsed Cycles" || name.ends_with(" Instructions") || name.starts_with("Total ");
}

std::string unquoted(std::string_view cell) {
  std::string text;
  for (std::size_t at = 0; at < cell.size(); at += cell[at] == '"' ? 2 : 1) {
    text += cell[at];
  }
  return text;
}

/// One table, from its header on.
class Launches {
 public:
  Launches(ProfileDraft& draft, const TextLines& lines, std::string_view header)
      : draft_(draft), lines_(lines) {
    split(header, 0, kMostMetrics + 1);
    names_ = cells_;
    kernel_column_ = column("Kernel Name");
    section_column_ = column("Section Name");
    if (names_.size() > kMostMetrics) {
      throw InputError("it has more than the limit of 20,000 columns", lines.number());
    }
    const bool has_metrics_in_order =
        section_column_ == kNowhere
            ? column("Metric Name") == kNowhere
            : kernel_column_ < section_column_ && column("Metric Name") > section_column_ &&
                  column("Metric Unit") == column("Metric Name") + 1 &&
                  column("Metric Value") == column("Metric Name") + 2;
    if (kernel_column_ == kNowhere || !has_metrics_in_order) {
      throw InputError("these are not the columns of ncu --csv with --page details or --page raw",
                       lines.number());
    }
    metric_column_ = column("Metric Name");
  }

  void read_row(std::string_view row) {
    if (section_column_ == kNowhere) {
      read_raw_row(row);
      return;
    }
    // The rows of one launch start alike.
    if (launch_.empty() || !row.starts_with(launch_)) {
      split_fully(row, 0, section_column_ + 1);
      start_launch();
      launch_ = {row.data(), cells_.back().data()};
      launch_.remove_suffix(row[launch_.size() - 1] == '"' ? 1 : 0);
    }
    split_fully(row.substr(launch_.size()), section_column_, metric_column_ + 3);
    const std::string_view name = cells_[metric_column_];
    if (name.empty()) {
      return;  // The advice of a rule.
    }
    const std::string_view section = cells_[section_column_];
    const std::string_view unit = cells_[metric_column_ + 1];
    const Code code = known_.intern({section.data(), unit.data() + unit.size()});
    if (code == series_.size()) {
      std::string group(section == "Command line profiler metrics" ? "" : section);
      // The tables of one section may use the same names.
      if (const std::size_t label = column("Body Item Label");
          label < cells_.size() && !cells_[label].empty()) {
        group.append("/").append(cells_[label]);
      }
      add_series(group, name, unit);
    }
    add(series_[code], cells_[metric_column_ + 2]);
  }

  bool has_launches() const { return kernel_ != kNone; }

 private:
  struct Series {
    MetricId metric;
    double factor;
    bool is_whole = false;  // So the point in `8.992` groups thousands.
  };

  std::size_t column(std::string_view name) const {
    const auto found = std::find(names_.begin(), names_.end(), name);
    return found == names_.end() ? kNowhere : found - names_.begin();
  }

  /// Sets the cells from `first` up to at most `last`. Quotes in them stay doubled.
  void split(std::string_view text, std::size_t first, std::size_t last) {
    cells_.resize(first);
    while (cells_.size() < last && !text.empty()) {
      const bool is_quoted = text.starts_with('"');
      std::size_t end = is_quoted ? text.find('"', 1) : std::min(text.find(','), text.size());
      while (is_quoted && end != kNowhere && end + 1 < text.size() && text[end + 1] == '"') {
        end = text.find('"', end + 2);
      }
      if (end == kNowhere || (is_quoted && end + 1 < text.size() && text[end + 1] != ',')) {
        lines_.fail("a quote is not closed");
      }
      cells_.push_back(is_quoted ? text.substr(1, end - 1) : text.substr(0, end));
      text.remove_prefix(std::min(end + (is_quoted ? 2 : 1), text.size()));
    }
  }

  void split_fully(std::string_view text, std::size_t first, std::size_t last) {
    split(text, first, last);
    if (cells_.size() < last) {
      lines_.fail("a row has too few cells");
    }
  }

  /// Below the header is a row of units. Metrics have names like `dram__bytes.sum`.
  void read_raw_row(std::string_view row) {
    split_fully(row, 0, names_.size());
    const bool has_units = cells_[0].empty();
    if (has_units != series_.empty()) {
      lines_.fail("the row of units is missing, or is there twice");
    }
    if (!has_units) {
      start_launch();
    }
    for (std::size_t index = 0; index < names_.size(); ++index) {
      const bool is_metric = names_[index].find("__") != kNowhere;
      if (has_units && is_metric) {
        add_series("", names_[index], cells_[index]);
      } else if (has_units) {
        series_.push_back({kNone, 1});
      } else if (series_[index].metric != kNone) {
        add(series_[index], cells_[index]);
      }
    }
  }

  void start_launch() {
    const std::optional<std::int64_t> id = parse_integer(cells_[0]);
    if (!id) {
      lines_.fail("a launch has " + in_quotes(cells_[0]) + " for its ID");
    }
    if (!has_launches()) {
      for (const char* key : {"Process Name", "Host Name", "Device", "CC"}) {
        if (const std::size_t index = column(key);
            index < std::min(cells_.size(), section_column_)) {
          draft_.set_metadata(key, unquoted(cells_[index]));
        }
      }
    }
    position_.on[kStep] = *id;
    kernel_ = draft_.node(kNone, {unquoted(cells_[kernel_column_]), "kernel"});
  }

  void add_series(std::string_view section, std::string_view name, std::string_view spelling) {
    if (series_.size() == kMostMetrics) {
      throw InputError("it has more than the limit of 20,000 metrics", lines_.number());
    }
    const auto [unit, factor] = plain_unit(spelling);
    const std::string full = unquoted(section) + (section.empty() ? "" : "/") + unquoted(name);
    series_.push_back({draft_.metric(is_amount(name) ? amount(full, unit, Scope::exclusive)
                                                     : level(full, unit, Combine::mean)),
                       factor, factor == 1 && (unit == "nsec" || unit == "byte")});
  }

  /// Numbers are like `1,234.56`. Other values, such as `n/a` and `CachePreferNone`, are left out.
  void add(const Series& series, std::string_view cell) {
    const bool has_comma = cell.find(',') != kNowhere;
    const std::optional<double> value = has_comma ? real_in(cell, '.') : parse_real(cell);
    const bool is_foreign =
        has_comma
            ? !value && cell.find_first_not_of("0123456789,.-") == kNowhere
            : (!value || series.is_whole) && cell.find('.') != kNowhere && number_in(cell, ',');
    if (is_foreign) {
      throw InputError(in_quotes(cell) + " is no number like 1,234.56; run ncu with LC_ALL=C",
                       lines_.number());
    }
    if (value) {
      draft_.add_real(kernel_, position_, series.metric, *value * series.factor);
    }
  }

  ProfileDraft& draft_;
  const TextLines& lines_;
  std::vector<std::string_view> names_;
  std::vector<std::string_view> cells_;
  std::size_t kernel_column_;
  std::size_t section_column_;
  std::size_t metric_column_;
  Dictionary known_;  // The cells from section to unit; its codes index `series_`.
  std::vector<Series> series_;
  std::string_view launch_;
  NodeId kernel_ = kNone;
  Position position_;
};

/// Each header starts another profile. Lines that do not start as rows do are the program's.
void read(ProfileDraft& draft, std::string_view bytes, const Origin& file) {
  Origin origin = file;
  TextLines lines(without_byte_order_mark(bytes));
  std::optional<Launches> table;
  std::string_view own_bytes;
  const auto finish = [&] {
    if (!table || !table->has_launches()) {
      lines.fail("there is no kernel launch");
    }
    draft.finish(origin, hash_bytes(own_bytes));
    ++origin.index;
  };
  for (std::string_view line; lines.next(line);) {
    if (line.starts_with(kHeader)) {
      if (table) {
        finish();
      }
      table.emplace(draft, lines, line);
      own_bytes = line;
    } else if (table && line.starts_with('"') &&
               (line.size() < 2 || line[1] == '"' || (line[1] >= '0' && line[1] <= '9'))) {
      if (line.end() == bytes.end()) {
        lines.fail("the last row does not end");
      }
      table->read_row(line);
      own_bytes = {own_bytes.begin(), line.end()};
    }
  }
  finish();
}

bool recognises(std::string_view head) {
  head = without_byte_order_mark(head);
  const void* found = ::memmem(head.data(), head.size(), kHeader.data(), kHeader.size());
  const std::size_t start =
      found == nullptr ? kNowhere : static_cast<const char*>(found) - head.data();
  if (start == kNowhere || (start > 0 && head[start - 1] != '\n')) {
    return false;
  }
  const std::size_t end = head.find('\n', start);
  return end == kNowhere || end + 1 == head.size() || head[end + 1] == '"';
}

}  // namespace

Format ncu_format() { return {"ncu", "", recognises, plain_reader<read>}; }

}  // namespace coppice
