// Intel SDE's mix files. Sections for threads, for their functions and for the whole run count the
// same instructions again.

#include <algorithm>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/formats/work_metrics.hpp"
#include "coppice/io/file.hpp"
#include "formats/counting_tools.hpp"
#include "formats/sde_counts.hpp"
#include "io/text_lines.hpp"

namespace coppice {
namespace {

/// A function's name and image.
using Function = std::pair<std::string_view, std::string_view>;

struct Sections {
  SdeCounts all;
  std::map<Function, SdeCounts> functions;  ///< Only the busiest are listed.
};

struct Mix {
  std::string_view version;
  std::map<std::int64_t, Sections> threads;
  Sections run;
};

/// Removes `start` from the text, if that is how it starts.
bool consume(std::string_view& text, std::string_view start) {
  const bool has_start = text.starts_with(start);
  text = has_start ? trimmed(text.substr(start.size())) : text;
  return has_start;
}

std::string_view first_word(std::string_view text) { return text.substr(0, text.find(' ')); }

/// From `NAME  IMG: PATH at [LOW, HIGH)  SHARE`.
Function function_of(std::string_view text) {
  constexpr std::string_view kImage = "IMG: ";
  const std::size_t mark = text.find(kImage);
  if (mark == std::string_view::npos) {
    return {text, ""};
  }
  const std::string_view image = text.substr(mark + kImage.size());
  return {trimmed(text.substr(0, mark)), image.substr(0, image.rfind(" at [0x"))};
}

/// Reads up to the line `*total`.
SdeCounts read_section(TextLines& lines) {
  SdeCounts counts;
  for (std::string_view line; lines.next(line);) {
    line = trimmed(line);
    if (line.starts_with("# $") || line.starts_with("# END")) {
      break;
    }
    if (line.empty() || line[0] == '#') {
      continue;
    }
    const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t'; };
    std::size_t gap = line.rend() - std::find_if(line.rbegin(), line.rend(), is_blank);
    const auto count = gap == 0 ? std::nullopt : parse_natural(line.substr(gap));
    if (!count) {
      lines.fail(in_quotes(line) + " is no name and count");
    }
    constexpr std::string_view kPadding = "        ";
    while (line.substr(0, gap).ends_with(kPadding)) {
      gap -= kPadding.size();
    }
    const std::string_view key = trimmed(line.substr(0, gap));
    counts.add(key, static_cast<double>(*count));
    if (key == "*total") {
      return counts;
    }
  }
  lines.fail("a section of counts has no line *total");
}

Mix read_mix(std::string_view text) {
  Mix mix;
  Sections* thread = nullptr;
  bool has_run = false;
  bool is_complete = false;
  TextLines lines(text);
  for (std::string_view line; lines.next(line);) {
    line = trimmed(line);
    if (!consume(line, "#")) {
      continue;
    }
    if (consume(line, "Mix output version") && !mix.threads.empty()) {
      throw InputError("a second run starts here; keep each in its own file", lines.number());
    }
    if (consume(line, "Intel(R) SDE version:")) {
      mix.version = first_word(line);
    } else if (consume(line, "STATS FOR TID")) {
      const std::optional<std::int64_t> id = parse_integer(first_word(line));
      if (!(id >= 0)) {
        lines.fail(in_quotes(first_word(line)) + " is no thread's number");
      }
      thread = &mix.threads[*id];
      is_complete = false;
    } else if (line.starts_with("EMIT_GLOBAL") || line.starts_with("GLOBAL FUNCTION")) {
      // What follows may claim to be of thread 0.
      thread = nullptr;
    } else if (consume(line, "$dynamic-counts-for-function:")) {
      const Function function = function_of(line);
      (thread != nullptr ? *thread : mix.run).functions[function].add(read_section(lines));
    } else if (line == "$dynamic-counts" && thread != nullptr) {
      thread->all.add(read_section(lines));
    } else if (line == "$global-dynamic-counts") {
      mix.run.all = read_section(lines);
      has_run = true;
    } else if (line == "END_GLOBAL_DYNAMIC_STATS") {
      is_complete = has_run;
    }
  }
  if (!is_complete) {
    lines.fail("the counts of the whole run are missing");
  }
  return mix;
}

using Values = std::array<double, 7>;

/// The run's list may give a function more than the threads' lists do. That belongs to no thread.
void add_what_threads_omit(Mix& mix) {
  for (auto& [function, counts] : mix.run.functions) {
    for (const auto& [id, thread] : mix.threads) {
      if (const auto listed = thread.functions.find(function); listed != thread.functions.end()) {
        counts.add(listed->second, -1);
      }
    }
    if (counts.instructions > 0) {
      mix.threads[Position::kAbsent].functions[function] = counts;
    }
  }
}

Values values_of(const SdeCounts& counts) {
  const SdeCounts::Range doubles = counts.flops(false);
  const SdeCounts::Range singles = counts.flops(true);
  return {doubles.least + singles.least,
          singles.least,
          doubles.most + singles.most,
          counts.bytes_read + counts.bytes_written,
          counts.bytes_read,
          counts.bytes_written,
          counts.instructions};
}

void add_thread(ProfileDraft& draft, std::int64_t id, const Sections& thread) {
  constexpr std::array<std::array<std::string_view, 2>, 7> kMetrics{{{kFlopMetric, ""},
                                                                     {kSingleFlopMetric, ""},
                                                                     {kMostFlopMetric, ""},
                                                                     {kCoreBytesMetric, "byte"},
                                                                     {"Bytes read", "byte"},
                                                                     {"Bytes written", "byte"},
                                                                     {"Instructions", ""}}};
  std::array<MetricId, 7> metrics{};
  for (std::size_t index = 0; index < metrics.size(); ++index) {
    metrics[index] = draft.metric(amount(kMetrics[index][0], kMetrics[index][1], Scope::inclusive));
  }
  Position position;
  position.on[kThread] = id;
  const auto add = [&](NodeId node, const Values& values) {
    for (std::size_t index = 0; index < metrics.size(); ++index) {
      draft.add_real(node, position, metrics[index], values[index]);
    }
  };
  const NodeId root = draft.node(kNone, {"program"});
  Values rest = values_of(thread.all);
  add(root, rest);
  for (const auto& [function, counts] : thread.functions) {
    const Values values = values_of(counts);
    add(draft.node(root, {.name = function.first, .module = function.second}), values);
    std::ranges::transform(rest, values, rest.begin(), std::minus());
  }
  if (rest.back() != 0) {
    add(draft.node(root, {"[unlisted]"}), rest);
  }
}

}  // namespace

bool is_sde(std::string_view head) {
  return without_byte_order_mark(head).starts_with("# Mix output version");
}

void read_sde(ProfileDraft& draft, std::string_view bytes, const Origin& origin) {
  Mix mix = read_mix(without_byte_order_mark(bytes));
  double of_threads = 0;
  for (const auto& [id, thread] : mix.threads) {
    of_threads += thread.all.instructions;
  }
  // Threads that print their counts several times, or not at all, cannot be added up.
  if (mix.threads.empty() || of_threads != mix.run.all.instructions) {
    mix.threads = {{Position::kAbsent, mix.run}};
  } else {
    add_what_threads_omit(mix);
  }
  for (const auto& [id, thread] : mix.threads) {
    add_thread(draft, id, thread);
  }
  if (!mix.version.empty()) {
    draft.set_metadata("sde.version", mix.version);
  }
  draft.finish(origin, hash_bytes(bytes));
}

}  // namespace coppice
