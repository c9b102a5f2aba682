#include "formats/likwid_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "io/text_lines.hpp"

namespace coppice {
namespace {

using Cells = std::vector<std::string_view>;

/// LIKWID quotes nothing. Empty cells at the end are padding.
void split(std::string_view line, char delimiter, Cells& cells) {
  cells.clear();
  for (std::size_t end = 0; end != std::string_view::npos; line.remove_prefix(end + 1)) {
    end = line.find(delimiter);
    const std::string_view cell = trimmed(line.substr(0, end));
    cells.emplace_back(cell.data(), cell.size());
  }
  while (!cells.empty() && cells.back().empty()) {
    cells.pop_back();
  }
}

/// `Region R, Group 1: G`, `Group 1: G`, or likwid-mpirun's `Group: 1`.
std::optional<LikwidBlock> text_heading(std::string_view line) {
  if (!line.starts_with("Region ") && !line.starts_with("Group")) {
    return std::nullopt;
  }
  LikwidBlock block;
  if (const std::size_t comma = line.rfind(", Group ");
      line.starts_with("Region ") && comma != std::string_view::npos && comma >= 7) {
    block.region = line.substr(7, comma - 7);
    line.remove_prefix(comma + 2);
  }
  const std::size_t colon = line.find(':');
  if (!line.starts_with("Group") || colon == std::string_view::npos) {
    return std::nullopt;
  }
  block.group_number = trimmed(line.substr(5, colon - 5));
  block.group = trimmed(line.substr(colon + 1));
  if (block.group_number.empty()) {
    std::swap(block.group_number, block.group);
  }
  return parse_natural(block.group_number) ? std::optional(block) : std::nullopt;
}

/// `TABLE,Region R,Group 1 Raw,G,ROWS`, where the region is optional.
struct CsvHeading {
  LikwidBlock block;
  std::string_view part;  ///< Raw, Metric, Raw STAT or Metric STAT.
  std::uint64_t rows;
};

std::optional<CsvHeading> csv_heading(std::string_view line) {
  const std::size_t group = line.starts_with("TABLE,") ? line.rfind(",Group ") : line.npos;
  if (group == std::string_view::npos) {
    return std::nullopt;
  }
  Cells cells;
  split(line.substr(group + 7), ',', cells);
  const std::size_t blank = cells.size() < 3 ? std::string_view::npos : cells[0].find(' ');
  const auto rows = blank == std::string_view::npos ? std::nullopt : parse_natural(cells.back());
  if (!rows) {
    return std::nullopt;
  }
  const bool has_region = line.starts_with("TABLE,Region ");
  return CsvHeading{
      {has_region ? line.substr(13, group - 13) : "", cells[0].substr(0, blank), cells[1]},
      cells[0].substr(blank + 1),
      *rows};
}

bool is_rule(std::string_view line) { return line.starts_with("+--") && line.ends_with('+'); }

/// `HWThread 3`, `Core 3`, or likwid-mpirun's `HOST:RANK:3`.
Position position_of(std::string_view label, std::uint64_t line) {
  Position position;
  const std::size_t last = label.find_last_of(" :");
  const std::optional<std::int64_t> thread = parse_integer(label.substr(last + 1));
  if (last == std::string_view::npos || !(thread >= 0)) {
    throw InputError(in_quotes(label) + " is no hardware thread", line);
  }
  position.on[kThread] = *thread;
  if (label[last] == ':') {
    label = label.substr(0, last);
    position.on[kRank] =
        parse_integer(label.substr(label.rfind(':') + 1)).value_or(Position::kAbsent);
  }
  return position;
}

class Parser {
 public:
  Parser(std::string_view text, std::pmr::memory_resource& memory)
      : lines_(text), memory_(memory) {}

  std::vector<LikwidBlock> parse() {
    std::optional<LikwidBlock> heading;
    std::string_view region;
    while (next()) {
      if (is_rule(line_)) {
        if (heading) {
          heading->region = heading->region.empty() ? region : heading->region;
          start(*heading);
          region = "";
        }
        read_text_table();
      } else if (std::optional<CsvHeading> table = csv_heading(line_)) {
        read_csv_table(*table);
      } else if (line_.starts_with("Region: ")) {
        region = line_.substr(8);
      } else if (line_.starts_with("CPU name:") || line_.starts_with("CPU type:") ||
                 line_.starts_with("CPU clock:")) {
        const std::size_t colon = line_.find(':');
        const std::size_t first =
            std::min(line_.find_first_not_of(" \t,", colon + 1), line_.size());
        const std::string_view value = line_.substr(first);
        processor_[line_.substr(0, colon)] = value.substr(0, value.find_last_not_of(',') + 1);
      }
      heading = text_heading(line_);
    }
    check_last();
    return std::move(blocks_);
  }

 private:
  bool next() {
    while (lines_.next(line_)) {
      line_ = trimmed(line_);
      if (!line_.empty()) {
        return true;
      }
    }
    line_ = "";
    return false;
  }

  const Cells& cells_of(std::string_view line, char delimiter) {
    split(line, delimiter, cells_);
    return cells_;
  }

  void check_last() const {
    if (!blocks_.empty() && blocks_.back().events.empty()) {
      lines_.fail("a region has no table of events");
    }
  }

  void start(const LikwidBlock& block) {
    check_last();
    blocks_.push_back({block.region,
                       block.group_number,
                       block.group,
                       processor_,
                       {},
                       LikwidBlock::Values(&memory_),
                       LikwidBlock::Values(&memory_)});
  }

  /// Whether this is the header of a table with a column for each thread; `target_` gets its rows.
  bool take_header(const Cells& cells) {
    const bool is_events = cells.size() > 2 && cells[0] == "Event" && cells[1] == "Counter";
    const std::size_t first = is_events ? 2 : 1;
    if (blocks_.empty() || cells.size() <= first || cells[first] == "Sum" ||
        !(is_events || cells[0] == "Metric" || cells[0] == "Region Info")) {
      return false;
    }
    first_value_ = first;
    std::vector<Position> threads;
    for (std::size_t index = first_value_; index < cells.size(); ++index) {
      threads.push_back(position_of(cells[index], lines_.number()));
    }
    LikwidBlock& block = blocks_.back();
    if ((!block.threads.empty() && threads != block.threads) ||
        (is_events && !block.events.empty())) {
      lines_.fail("this table does not belong to the region above it");
    }
    block.threads = std::move(threads);
    target_ = is_events ? &block.events : &block.others;
    return true;
  }

  void take_row(const Cells& cells) {
    const std::size_t threads = blocks_.back().threads.size();
    if (cells.size() < first_value_ + threads) {
      lines_.fail(fmt::format("this row lacks a value for {}", counted(threads, "thread")));
    }
    // A name may hold the delimiter.
    const std::size_t first = cells.size() - threads;
    const std::string_view last_part = cells[first - first_value_];
    const std::string_view name(cells[0].data(), last_part.data() + last_part.size());
    const bool is_event = target_ == &blocks_.back().events && !name.starts_with("Runtime");
    // Without derived metrics the time stands among the events.
    std::pmr::vector<double>& values =
        (name.starts_with("Runtime") ? blocks_.back().others : *target_)[name];
    values.resize(threads, std::nan(""));
    for (std::size_t thread = 0; thread < threads; ++thread) {
      const std::string_view cell = cells[first + thread];
      const std::optional<double> value = parse_real(cell);
      if (!value && cell != "-" && cell != "nil") {
        lines_.fail(in_quotes(cell) + " is no number");
      }
      if (value && std::isfinite(*value)) {
        const bool adds = is_event && !std::isnan(values[thread]);
        values[thread] = *value + (adds ? values[thread] : 0);
      }
    }
  }

  /// From the rule above its header. A table that is not LIKWID's is passed over.
  void read_text_table() {
    TextLines ahead = lines_;
    std::string_view header;
    while (trimmed(header).empty() && ahead.next(header)) {
    }
    header = trimmed(header);
    if (!header.starts_with('|') || !take_header(cells_of(header.substr(1), '|'))) {
      return;
    }
    next();
    next();
    while (next() && line_.starts_with('|')) {
      take_row(cells_of(line_.substr(1), '|'));
    }
    if (!is_rule(line_)) {
      lines_.fail("a table has no end");
    }
  }

  void read_csv_table(const CsvHeading& heading) {
    if (heading.part == "Raw") {
      start(heading.block);
    } else if (heading.part != "Metric") {
      return;
    }
    target_ = nullptr;
    for (std::uint64_t rows = 0; rows < heading.rows;) {
      if (!next()) {
        lines_.fail("a table lacks rows");
      }
      const Cells& cells = cells_of(line_, ',');
      if (take_header(cells)) {
        continue;
      }
      if (target_ == nullptr) {
        lines_.fail("a table has no header");
      }
      take_row(cells);
      rows += heading.part == "Metric" || first_value_ == 2 ? 1 : 0;
    }
  }

  TextLines lines_;
  std::pmr::memory_resource& memory_;
  std::string_view line_;
  Cells cells_;
  std::map<std::string_view, std::string_view> processor_;
  std::vector<LikwidBlock> blocks_;
  LikwidBlock::Values* target_ = nullptr;
  std::size_t first_value_ = 0;
};

}  // namespace

bool has_likwid_block(std::string_view text) {
  if (text.find("Counter") == std::string_view::npos) {
    return false;
  }
  bool follows_heading = false;
  TextLines lines(text);
  for (std::string_view line; lines.next(line);) {
    line = trimmed(line);
    if ((follows_heading && is_rule(line)) || csv_heading(line)) {
      return true;
    }
    follows_heading = line.empty() ? follows_heading : text_heading(line).has_value();
  }
  return false;
}

std::vector<LikwidBlock> read_likwid_blocks(std::string_view text,
                                            std::pmr::memory_resource& memory) {
  return Parser(text, memory).parse();
}

}  // namespace coppice
