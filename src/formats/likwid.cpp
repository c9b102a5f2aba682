// The output of likwid-perfctr, likwid-mpirun and likwid-bench.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/formats/work_metrics.hpp"
#include "formats/counting_tools.hpp"
#include "formats/likwid_tables.hpp"
#include "formats/text_lines.hpp"

namespace coppice {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
constexpr std::string_view kBenchTitle = "\nLIKWID MICRO BENCHMARK";

/// One thread's column of a block.
struct Counters {
  const LikwidBlock& block;
  std::size_t thread;

  /// The first of these that it has.
  double other(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      if (const auto found = block.others.find(name); found != block.others.end()) {
        return found->second[thread];
      }
    }
    return kMissing;
  }

  /// The sum of the events, each times its weight; missing if none has one.
  template <class Weight>
  double events(const Weight& weight_of) const {
    double sum = kMissing;
    for (const auto& [name, values] : block.events) {
      if (const double weight = weight_of(name); weight > 0 && !std::isnan(values[thread])) {
        sum = (std::isnan(sum) ? 0 : sum) + weight * values[thread];
      }
    }
    return sum;
  }

  double seconds() const { return other({"RDTSC Runtime [s]", "Runtime (RDTSC) [s]"}); }
};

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

double flops_of(const Counters& counters, bool is_single) {
  const bool is_single_group = counters.block.group.ends_with("_SP");
  const double counted = counters.events(
      [&](std::string_view event) { return lanes_of(event, is_single, is_single_group); });
  if (!std::isnan(counted)) {
    return counted;
  }
  double rate = is_single ? counters.other({"SP [MFLOP/s]", "SP MFLOP/s"})
                          : counters.other({"DP [MFLOP/s]", "DP MFLOP/s"});
  if (std::isnan(rate) && is_single == is_single_group) {
    rate = counters.other({"MFLOP/s", "[MFLOP/s]", "MFlops/s"});
  }
  return rate * 1e6 * counters.seconds();
}

/// The events have more digits, but only the printed volume has each processor's corrections.
double memory_bytes_of(const Counters& counters) {
  constexpr double kLine = 64;
  const double printed = 1e9 * counters.other({"Memory data volume [GBytes]"});
  const double counted = counters.events([&](std::string_view event) {
    return event.starts_with("DRAM_CHANNEL_") || event == "CAS_COUNT_RD" || event == "CAS_COUNT_WR"
               ? kLine
               : 0;
  });
  const bool agree = std::abs(counted - printed) <= 1e5 + 1e-6 * printed;
  return agree || std::isnan(printed) ? counted : printed;
}

void add_block(ProfileDraft& draft, const LikwidBlock& block) {
  const NodeId node = draft.node(kNone, {block.region.empty() ? "program" : block.region});
  for (std::size_t thread = 0; thread < block.threads.size(); ++thread) {
    const auto add = [&](const Metric& metric, double value) {
      if (!std::isnan(value)) {
        draft.add_real(node, block.threads[thread], draft.metric(metric), value);
      }
    };
    const auto add_amount = [&](std::string_view name, std::string_view unit, double value) {
      add(amount(name, unit, Scope::inclusive), value);
    };
    const Counters counters{block, thread};
    const double doubles = flops_of(counters, false);
    const double singles = flops_of(counters, true);
    add(elapsed_metric(), counters.seconds());
    add_amount(kFlopMetric, "", std::isnan(doubles) ? singles : doubles + std::fmax(singles, 0));
    add_amount(kSingleFlopMetric, "", singles);
    add_amount(kL2BytesMetric, "byte", 1e9 * counters.other({"L2 data volume [GBytes]"}));
    add_amount(kL3BytesMetric, "byte", 1e9 * counters.other({"L3 data volume [GBytes]"}));
    add_amount(kMemoryBytesMetric, "byte", memory_bytes_of(counters));
    for (const auto& [name, values] : block.events) {
      add_amount(name, "", values[thread]);
    }
    for (const auto& [name, values] : block.others) {
      add(level(name, "", Combine::mean), values[thread]);
    }
  }
}

/// A profile has one group's blocks, up to where a region comes again.
std::vector<std::vector<const LikwidBlock*>> profiles_of(const std::vector<LikwidBlock>& blocks) {
  struct Open {
    std::size_t profile;
    std::set<std::string_view> regions;
  };
  std::map<std::pair<std::string_view, std::string_view>, Open> open;
  std::vector<std::vector<const LikwidBlock*>> profiles;
  for (const LikwidBlock& block : blocks) {
    Open& group = open[{block.group_number, block.group}];
    if (group.regions.empty() || group.regions.contains(block.region)) {
      group = {profiles.size(), {}};
      profiles.emplace_back();
    }
    group.regions.insert(block.region);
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
  const auto finish = [&] {
    draft.finish(next, hash_bytes(fmt::format("{} {}", hash, next.index)));
    ++next.index;
  };
  const std::vector<LikwidBlock> blocks = read_likwid_blocks(bytes);
  for (const std::vector<const LikwidBlock*>& profile : profiles_of(blocks)) {
    for (const LikwidBlock* block : profile) {
      add_block(draft, *block);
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
