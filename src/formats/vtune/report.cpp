#include "formats/vtune/report.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"
#include "io/spelled_cells.hpp"
#include "io/text_lines.hpp"

namespace coppice::vtune {
namespace {

constexpr auto kNowhere = std::string_view::npos;

/// Where one begins another, the longer comes first.
constexpr auto kLabels = std::to_array<std::string_view>({"Function Stack",
                                                          "Function (Full)",
                                                          "Function Range",
                                                          "Function",
                                                          "Source Function Stack",
                                                          "Source Function",
                                                          "Module Path",
                                                          "Module",
                                                          "Source File Path",
                                                          "Source File",
                                                          "Start Address",
                                                          "Package",
                                                          "Process",
                                                          "Thread",
                                                          "Task Type",
                                                          "Bandwidth Domain",
                                                          "OpenMP Region",
                                                          "Logical Core",
                                                          "Physical Core",
                                                          "PID",
                                                          "TID"});
constexpr auto kMeasures = std::to_array<std::string_view>(
    {"CPU Time", "Effective Time", "Spin Time", "Overhead Time", "Wait Time", "Wait Count",
     "% of CPU Time(%)", "% of CPU Time", "Imbalance or Serial Spinning", "Lock Contention",
     "MPI Busy Wait Time", "Instructions Retired", "CPI Rate", "Task Time", "Task Count",
     "Average Task Time", "Platform Maximum", "Observed Maximum",
     "% of Elapsed Time with High BW Utilization(%)"});

bool contains(std::string_view text, std::string_view part) { return text.find(part) != kNowhere; }

/// Split at blanks outside square brackets.
Cells words_of(std::string_view line) {
  Cells words(1);
  bool is_bracketed = false;
  for (const char letter : line) {
    is_bracketed = is_bracketed ? letter != ']' : letter == '[' && words.back().empty();
    if (is_bracketed || (letter != ' ' && letter != '\t')) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  words.resize(words.size() - (words.back().empty() ? 1 : 0));
  return words;
}

std::string joined(std::span<const std::string> words) {
  std::string text;
  for (const std::string& word : words) {
    text.append(text.empty() ? "" : " ").append(word);
  }
  return text;
}

/// The headings of a header that has one blank between them, as within them.
Cells loose_headings(std::string_view header) {
  const std::string text = joined(words_of(header));
  Cells headings(1);
  for (std::string_view rest = text; !rest.empty();) {
    std::size_t size = std::min(rest.find_first_of(" :"), rest.size());
    for (const auto known : {std::span<const std::string_view>(kLabels), {kMeasures}}) {
      for (const std::string_view name : known) {
        size = rest.starts_with(name) ? std::max(size, name.size()) : size;
      }
    }
    headings.back() += rest.substr(0, size);
    rest.remove_prefix(size);
    if (rest.starts_with(':')) {
      headings.back() += ':';
      rest = trimmed(rest.substr(1));
    } else if (rest = trimmed(rest); !rest.empty()) {
      headings.emplace_back();
    }
  }
  return headings;
}

bool is_progress(std::string_view line) {
  return line.starts_with("vtune:") || line.starts_with("amplxe:");
}

bool is_rule(std::string_view line) {
  return contains(line, "---") && line.find_first_not_of("- \t") == kNowhere;
}

}  // namespace

std::vector<Line> lines_of(std::string_view text) {
  constexpr std::string_view kLastMessage = "Generating a report";
  std::vector<Line> lines;
  // What the program printed before the report says nothing of that.
  const std::size_t report = std::min({text.find(kCpuTime), text.find("Function"), text.size()});
  const std::size_t elapsed = text.rfind("Elapsed Time", report);
  const char decimal = decimal_mark_of(text.substr(std::min(elapsed, report)));
  TextLines source(without_byte_order_mark(text));
  for (std::string_view line; source.next(line);) {
    if (line.find('\r') != kNowhere) {
      line.remove_prefix(line.rfind('\r') + 1);  // What a terminal has overwritten.
    }
    if (is_progress(line)) {
      const std::size_t message = line.rfind(kLastMessage);
      line = message == kNowhere ? "" : trimmed(line.substr(message + kLastMessage.size()));
      if (line.empty() || is_progress(line)) {
        continue;
      }
    }
    lines.push_back({line, source.number(), decimal});
  }
  return lines;
}

std::optional<Quantity> quantity_in(std::string_view text, char decimal) {
  struct Suffix {
    std::string_view spelling;
    double factor;
    std::string_view unit;
  };
  constexpr auto kSuffixes = std::to_array<Suffix>({{"", 1, ""},
                                                    {"s", 1, "s"},
                                                    {"ms", 1e-3, "s"},
                                                    {"usec", 1e-6, "s"},
                                                    {"%", 1, "%"},
                                                    {"GHz", 1e9, ""},
                                                    {"MHz", 1e6, ""},
                                                    {"KB", 1e3, ""},
                                                    {"MB", 1e6, ""},
                                                    {"GB", 1e9, ""},
                                                    {"GB/s", 1e9, ""}});
  if (const std::optional<double> plain = parse_real(text);
      decimal == '.' && plain && std::isfinite(*plain)) {
    return Quantity{*plain, ""};
  }
  text = trimmed(text.substr(0, std::min(text.find(" ("), text.find(" of "))));
  const std::size_t end = std::min(text.find_first_not_of("0123456789.,+-eE"), text.size());
  for (const Suffix& suffix : kSuffixes) {
    if (suffix.spelling == trimmed(text.substr(end))) {
      // Times have three decimals, so `1,234s` is no whole number.
      const std::string_view digits = text.substr(0, end);
      const bool has_comma = suffix.unit == "s" ? !contains(digits, ".") : decimal == ',';
      std::optional<double> number = real_in(digits, has_comma ? ',' : '.');
      number = number ? number : real_in(digits, has_comma ? '.' : ',');
      if (number && std::isfinite(*number)) {
        return Quantity{*number * suffix.factor, suffix.unit};
      }
    }
  }
  return std::nullopt;
}

Metric metric_called(std::string_view name) {
  if (contains(name, "%")) {
    return level(name, "%", Combine::none);
  }
  if (contains(name, "Time")) {
    const bool adds_up = !contains(name, "Average") && !contains(name, "Elapsed") &&
                         !contains(name, "Paused") && !contains(name, "Gain");
    const bool is_total = name.ends_with(":Total");
    return adds_up ? amount(name, "sec", is_total ? Scope::inclusive : Scope::exclusive)
                   : level(name, "sec", Combine::none);
  }
  const bool is_count = name == "Loads" || name == "Stores" || name == "Clockticks" ||
                        name == "Instructions Retired" || contains(name, " Count");
  return is_count ? amount(name, "", Scope::exclusive)
                  : level(name, contains(name, " GB/s") ? "GB/s" : "", Combine::none);
}

Frame frame_of(std::string_view name, std::string_view module) {
  return {.name = name,
          .type = name.starts_with("[Loop") ? "loop" : "function",
          .module = module == "[Unknown]" || module == "N/A" ? "" : module};
}

bool is_label(std::string_view heading) {
  return std::find(kLabels.begin(), kLabels.end(), heading) != kLabels.end();
}

std::optional<Layout> Layout::of(Lines lines) {
  const std::string_view header = lines[0].text;
  const std::string_view text = trimmed(header.substr(0, 64));
  const std::string_view start = text.substr(text.starts_with('"') ? 1 : 0);
  if (std::none_of(kLabels.begin(), kLabels.end(),
                   [&](std::string_view label) { return start.starts_with(label); })) {
    return std::nullopt;
  }
  Layout layout;
  RowCells row;
  const std::size_t first_mark = header.find_first_of(",;\t|");
  if (lines.size() > 1 && is_rule(lines[1].text)) {
    const std::string_view rule = lines[1].text;
    layout.header_lines_ = 2;
    for (std::size_t at = rule.find('-'); at != kNowhere; at = rule.find('-', rule.find(' ', at))) {
      layout.starts_.push_back(at);
    }
    layout.split_aligned(header, row);
  } else if (first_mark != kNowhere) {
    layout.delimiter_ = header[first_mark];
    layout.split_delimited(header, row);
  }
  layout.headings_.assign(row.texts.begin(), row.texts.end());
  if (layout.headings_.empty() || !is_label(layout.headings_[0])) {
    layout.starts_.clear();
    layout.delimiter_ = 0;
    layout.headings_ = loose_headings(header);
  }
  for (std::string& heading : layout.headings_) {
    if (const std::size_t at = heading.rfind(": "); at != kNowhere && !contains(heading, "%")) {
      heading.erase(at + 1, 1);  // The GUI has "CPU Time: Self".
    }
    layout.is_label_.push_back(is_label(heading) ? 1 : 0);
  }
  const bool has_measure = !std::all_of(layout.headings_.begin(), layout.headings_.end(), is_label);
  return is_label(layout.headings_[0]) && has_measure ? std::optional(layout) : std::nullopt;
}

std::optional<std::size_t> Layout::find(std::string_view heading) const {
  const auto found = std::find(headings_.begin(), headings_.end(), heading);
  return found == headings_.end() ? std::nullopt
                                  : std::optional<std::size_t>(found - headings_.begin());
}

bool Layout::split(const Line& line, RowCells& row) const {
  if (delimiter_ != 0) {
    split_delimited(line.text, row);
    return fits(row, line.decimal);
  }
  split_aligned(line.text, row);
  if (fits(row, line.decimal)) {
    return true;
  }
  split_loose(line.text, row);
  return fits(row, line.decimal);
}

bool Layout::fits(RowCells& row, char decimal) const {
  if (row.texts.size() != headings_.size()) {
    return false;
  }
  row.quantities.assign(headings_.size(), std::nullopt);
  bool has_number = false;
  for (std::size_t column = 0; column < headings_.size(); ++column) {
    if (is_label_[column] == 0 && !row.texts[column].empty()) {
      row.quantities[column] = quantity_in(row.texts[column], decimal);
      if (!row.quantities[column] && headings_[column].starts_with(kCpuTime)) {
        return false;
      }
      has_number |= row.quantities[column].has_value();
    }
  }
  return has_number || (delimiter_ != 0 && !row.texts[0].empty());
}

void Layout::split_delimited(std::string_view line, RowCells& row) const {
  row.records_.restart(line, delimiter_);
  try {
    const bool has_cells = row.records_.next();
    row.texts = row.records_.cells();
    row.texts.resize(has_cells ? row.records_.fields() : 0);
  } catch (const InputError&) {
    row.texts.clear();
  }
}

void Layout::split_aligned(std::string_view line, RowCells& row) const {
  row.texts.clear();
  for (std::size_t column = 0; column < starts_.size(); ++column) {
    const std::size_t start = std::min(column == 0 ? 0 : starts_[column], line.size());
    const std::size_t end = column + 1 < starts_.size() ? starts_[column + 1] : kNowhere;
    if (column > 0 && start < line.size() && (start < 2 || line.substr(start - 2, 2) != "  ")) {
      row.texts.clear();
      return;
    }
    row.texts.push_back(trimmed(line.substr(start, end - start)));
  }
}

void Layout::split_loose(std::string_view line, RowCells& row) const {
  row.texts.clear();
  const Cells words = words_of(line);
  // The name is followed by a word for each column up to the last of numbers.
  std::size_t last = headings_.size() - 1;
  while (is_label(headings_[last])) {
    --last;
  }
  const std::size_t labels_after = headings_.size() - 1 - last;
  for (std::size_t name = 1; name + last + labels_after <= words.size(); ++name) {
    bool is_match = labels_after > 0 || name + last == words.size();
    for (std::size_t column = 1; is_match && column <= last; ++column) {
      const auto quantity = quantity_in(words[name + column - 1]);
      is_match = is_label(headings_[column]) ||
                 (quantity && (!quantity->unit.empty() || !contains(headings_[column], "Time")));
    }
    if (is_match) {
      Cells& cells = row.rewritten_.emplace_back(1, joined(std::span(words).first(name)));
      for (std::size_t column = 1; column < headings_.size(); ++column) {
        cells.push_back(column <= last + 1 ? words[name + column - 1] : "");
      }
      cells.back() = headings_.back() == "Start Address" ? words.back() : cells.back();
      row.texts.assign(cells.begin(), cells.end());
      return;
    }
  }
}

}  // namespace coppice::vtune
