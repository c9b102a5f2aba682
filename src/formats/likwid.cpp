// The output of likwid-perfctr, likwid-mpirun and likwid-bench.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/formats/work_metrics.hpp"
#include "formats/counting_tools.hpp"
#include "formats/likwid_tables.hpp"
#include "formats/pasted_text.hpp"
#include "io/text_lines.hpp"

namespace coppice {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
constexpr std::string_view kBenchTitle = "\nLIKWID MICRO BENCHMARK";

/// A value for each thread of a block.
using Series = std::vector<double>;

/// The first of these that the block has.
Series other_of(const LikwidBlock& block, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const auto found = block.others.find(name); found != block.others.end()) {
      return {found->second.begin(), found->second.end()};
    }
  }
  Series missing(block.threads.size(), kMissing);
  return missing;
}

/// The sum of the events, each times its weight; missing if none has one.
template <class Weight>
Series events_of(const LikwidBlock& block, const Weight& weight_of) {
  Series sums(block.threads.size(), kMissing);
  for (const auto& [name, values] : block.events) {
    const double weight = weight_of(name);
    for (std::size_t thread = 0; weight > 0 && thread < sums.size(); ++thread) {
      if (!std::isnan(values[thread])) {
        sums[thread] = (std::isnan(sums[thread]) ? 0 : sums[thread]) + weight * values[thread];
      }
    }
  }
  return sums;
}

/// The operations of one count of an event in one precision; an FMA counts twice already.
double lanes_of(std::string_view event, bool is_single, bool is_single_group) {
  constexpr std::string_view kIntel = "FP_ARITH_INST_RETIRED_";
  if (event.starts_with(kIntel) && event.ends_with(is_single ? "_SINGLE" : "_DOUBLE")) {
    const std::string_view width = event.substr(kIntel.size(), event.size() - kIntel.size() - 7);
    const double bytes = width == "128B_PACKED"   ? 16
                         : width == "256B_PACKED" ? 32
                         : width == "512B_PACKED" ? 64
                                                  : 0;
    return width == "SCALAR" ? 1 : bytes / (is_single ? 4 : 8);
  }
  // These do not tell precisions apart.
  if (is_single != is_single_group) {
    return 0;
  }
  return event == "RETIRED_SSE_AVX_FLOPS_ALL" ? 1
         : event == "AVX_INSTS_CALC"          ? 4 << int{is_single}
                                              : 0;
}

bool has_rate(const LikwidBlock& block, std::string_view precision) {
  return block.others.contains(fmt::format("{} [MFLOP/s]", precision)) ||
         block.others.contains(fmt::format("{} MFLOP/s", precision));
}

Series flops_of(const LikwidBlock& block, const Series& seconds, bool is_single) {
  // likwid-mpirun gives a group only a number.
  const bool is_single_group =
      block.group.ends_with("_SP") || (has_rate(block, "SP") && !has_rate(block, "DP"));
  Series flops = events_of(
      block, [&](std::string_view event) { return lanes_of(event, is_single, is_single_group); });
  const Series named = is_single ? other_of(block, {"SP [MFLOP/s]", "SP MFLOP/s"})
                                 : other_of(block, {"DP [MFLOP/s]", "DP MFLOP/s"});
  const Series bare = other_of(block, {"MFLOP/s", "[MFLOP/s]", "MFlops/s"});
  for (std::size_t thread = 0; thread < flops.size(); ++thread) {
    if (std::isnan(flops[thread])) {
      const bool takes_bare = std::isnan(named[thread]) && is_single == is_single_group;
      flops[thread] = (takes_bare ? bare : named)[thread] * 1e6 * seconds[thread];
    }
  }
  return flops;
}

Series bytes_of(const LikwidBlock& block, std::string_view volume) {
  Series bytes = other_of(block, {volume});
  std::ranges::transform(bytes, bytes.begin(), [](double gigabytes) { return 1e9 * gigabytes; });
  return bytes;
}

/// The events have more digits, but only the printed volume has each processor's corrections.
Series memory_bytes_of(const LikwidBlock& block) {
  constexpr double kLine = 64;
  Series bytes = events_of(block, [&](std::string_view event) {
    return event.starts_with("DRAM_CHANNEL_") || event == "CAS_COUNT_RD" || event == "CAS_COUNT_WR"
               ? kLine
               : 0;
  });
  std::ranges::transform(bytes, bytes_of(block, "Memory data volume [GBytes]"), bytes.begin(),
                         [](double counted, double printed) {
                           const bool agree = std::abs(counted - printed) <= 1e5 + 1e-6 * printed;
                           return agree || std::isnan(printed) ? counted : printed;
                         });
  return bytes;
}

/// How a derived metric combines over threads. What a socket measures stands under one of its
/// threads, with 0 under the others.
Combine rule_for(std::string_view metric) {
  const std::string name = lowered(metric);
  const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  if (has("intensity")) {
    return Combine::none;  // One thread's flops over its socket's bytes.
  }
  if (has("uncore clock")) {
    return Combine::max;
  }
  const bool adds_up = has("[j]") || has("[w]") || has("[gbytes]") || has("bytes/s") ||
                       has("flop/s") || has("flops/s") || has("uops/s");
  return adds_up ? Combine::sum : Combine::mean;
}

class Regions {
 public:
  explicit Regions(ProfileDraft& draft) : draft_(draft), elapsed_(draft.metric(elapsed_metric())) {}

  void add(const LikwidBlock& block) {
    const Series seconds = other_of(block, {"RDTSC Runtime [s]", "Runtime (RDTSC) [s]"});
    const Series singles = flops_of(block, seconds, true);
    Series flops = flops_of(block, seconds, false);
    std::ranges::transform(flops, singles, flops.begin(), [](double doubles, double single) {
      return std::isnan(doubles) ? single : doubles + std::fmax(single, 0);
    });
    const Series l2 = bytes_of(block, "L2 data volume [GBytes]");
    const Series l3 = bytes_of(block, "L3 data volume [GBytes]");
    const Series memory = memory_bytes_of(block);
    columns_ = {{elapsed_, seconds},
                {amount_called(kFlopMetric, ""), flops},
                {amount_called(kSingleFlopMetric, ""), singles},
                {amount_called(kL2BytesMetric, "byte"), l2},
                {amount_called(kL3BytesMetric, "byte"), l3},
                {amount_called(kMemoryBytesMetric, "byte"), memory}};
    for (const auto& [name, values] : block.events) {
      columns_.emplace_back(amount_called(name, ""), values);
    }
    for (const auto& [name, values] : block.others) {
      const auto [known, is_new] = levels_.try_emplace(name);
      known->second = is_new ? draft_.metric(level(name, "", rule_for(name))) : known->second;
      columns_.emplace_back(known->second, values);
    }
    const NodeId node = draft_.node(kNone, {block.region.empty() ? "program" : block.region});
    for (std::size_t thread = 0; thread < block.threads.size(); ++thread) {
      for (const auto& [metric, values] : columns_) {
        draft_.add_real(node, block.threads[thread], metric, values[thread]);
      }
    }
  }

 private:
  MetricId amount_called(std::string_view name, std::string_view unit) {
    const auto [known, is_new] = amounts_.try_emplace({name, unit});
    return known->second =
               is_new ? draft_.metric(amount(name, unit, Scope::inclusive)) : known->second;
  }

  ProfileDraft& draft_;
  MetricId elapsed_;
  std::map<std::pair<std::string_view, std::string_view>, MetricId> amounts_;
  std::map<std::string_view, MetricId> levels_;
  std::vector<std::pair<MetricId, std::span<const double>>> columns_;
};

/// A profile has one group's blocks, up to where a region comes again.
std::vector<std::vector<const LikwidBlock*>> profiles_of(const std::vector<LikwidBlock>& blocks) {
  struct Open {
    std::size_t profile;
    Dictionary regions;
  };
  std::map<std::pair<std::string_view, std::string_view>, Open> open;
  std::vector<std::vector<const LikwidBlock*>> profiles;
  for (const LikwidBlock& block : blocks) {
    Open& group = open[{block.group_number, block.group}];
    if (group.regions.size() == 0 || group.regions.find(block.region) != kNone) {
      group = {profiles.size(), {}};
      profiles.emplace_back();
    }
    group.regions.intern(block.region);
    profiles[group.profile].push_back(&block);
  }
  return profiles;
}

/// From the title of a run of likwid-bench up to the next. Its bytes are loads and stores.
void add_benchmark(ProfileDraft& draft, std::string_view text) {
  std::map<std::string_view, std::string_view> fields;
  TextLines lines(text);
  for (std::string_view line; lines.next(line);) {
    if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      fields.emplace(line.substr(0, colon), trimmed(line.substr(colon + 1)));
    }
  }
  const auto number = [&](std::string_view name) {
    const auto value = parse_real(fields[name].substr(0, fields[name].find(' ')));
    if (!value || !fields.contains("MByte/s")) {
      throw InputError("a run of likwid-bench lacks its results; is the file cut short?");
    }
    return *value;
  };
  const std::string_view test = fields["Test"];
  const NodeId node = draft.node(kNone, {test});
  const auto add = [&](std::string_view name, std::string_view unit, std::string_view field) {
    draft.add_real(node, {}, draft.metric(amount(name, unit, Scope::inclusive)), number(field));
  };
  draft.add_real(node, {}, draft.metric(elapsed_metric()), number("Time"));
  add(kFlopMetric, "", "Number of Flops");
  if (test.ends_with("_sp") || test.find("_sp_") != std::string_view::npos) {
    add(kSingleFlopMetric, "", "Number of Flops");
  }
  add(kCoreBytesMetric, "byte", "Data volume (Byte)");
  if (parse_natural(fields["Size (Byte)"])) {
    draft.set_metadata("likwid.size", fields["Size (Byte)"], Kind::natural);
  }
}

}  // namespace

bool is_likwid(std::string_view head) {
  // A tar archive has zero bytes around the text of its members.
  return head.find('\0') == std::string_view::npos &&
         (has_likwid_block(head) || head.find(kBenchTitle) != std::string_view::npos);
}

void read_likwid(ProfileDraft& draft, std::string_view bytes, const Origin& origin) {
  Origin next = origin;
  const std::uint64_t hash = hash_bytes(bytes);
  std::string plain;
  bytes = without_decoration(bytes, plain);
  const auto finish = [&] {
    draft.finish(next, hash + next.index);
    ++next.index;
  };
  std::pmr::monotonic_buffer_resource memory;
  const std::vector<LikwidBlock> blocks = read_likwid_blocks(bytes, memory);
  Regions regions(draft);
  for (const std::vector<const LikwidBlock*>& profile : profiles_of(blocks)) {
    for (const LikwidBlock* block : profile) {
      regions.add(*block);
    }
    for (const auto& [key, value] : profile[0]->processor) {
      draft.set_metadata(key, value);
    }
    if (!profile[0]->group.empty()) {
      draft.set_metadata("likwid.group", profile[0]->group);
    }
    finish();
  }
  for (std::size_t start = bytes.find(kBenchTitle); blocks.empty() && start != bytes.npos;) {
    const std::size_t end = bytes.find(kBenchTitle, start + 1);
    add_benchmark(draft, bytes.substr(start, end - start));
    finish();
    start = end;
  }
  if (next.index == 0) {
    throw InputError("it has no results of LIKWID");
  }
}

}  // namespace coppice
