#include "coppice/machine/measure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <latch>
#include <memory>
#include <thread>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "machine/kernels.hpp"
#include "machine/places.hpp"

namespace coppice {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Does a short piece of a thread's work, and returns its flops or bytes.
using Burst = std::function<double(std::size_t thread)>;

/// Collective. The flops or bytes of one host in a nanosecond, while all threads work at once.
double run_trial(const Communicator& ranks, const Places& places, const Burst& burst,
                 Seconds length) {
  const std::size_t count = places.processors.size();
  std::vector<double> work(count);
  std::latch warm(static_cast<std::ptrdiff_t>(count));
  std::atomic<bool> has_started = false;
  Clock::time_point start;
  std::vector<Clock::time_point> ends(count);
  const auto measure = [&](const std::stop_token& stop, std::size_t thread) {
    pin_thread(places.processors[thread]);
    burst(thread);
    warm.count_down();
    while (!has_started && !stop.stop_requested()) {
      std::this_thread::yield();
    }
    double done = 0;
    for (bool is_due = !has_started; !is_due;) {
      done += burst(thread);
      is_due = Clock::now() - start >= length;
    }
    work[thread] = done;
    ends[thread] = Clock::now();
  };
  std::vector<std::jthread> threads;
  ranks.together([&] {
    for (std::size_t thread = 0; thread < count; ++thread) {
      threads.emplace_back(measure, thread);
    }
    warm.wait();
  });
  start = Clock::now();
  has_started = true;
  double total = 0;
  for (std::size_t thread = 0; thread < count; ++thread) {
    threads[thread].join();
    total += work[thread];
  }
  const std::chrono::nanoseconds taken = std::ranges::max(ends) - start;
  const std::uint64_t longest = std::ranges::max(ranks.all_gather(taken.count()));
  return static_cast<double>(ranks.sum(static_cast<std::uint64_t>(total))) /
         static_cast<double>(longest * places.hosts);
}

Burst computing(const ComputeKernel& kernel) {
  return [kernel](std::size_t /*thread*/) {
    constexpr std::uint64_t kRounds = 20'000;
    std::array<double, kOnesBytes / sizeof(double)> doubles{};
    std::array<float, kOnesBytes / sizeof(float)> singles{};
    doubles.fill(1);
    singles.fill(1);
    kernel.run(kernel.precision == kDouble ? static_cast<void*>(doubles.data()) : singles.data(),
               kRounds);
    return kernel.flops_per_round * kRounds;
  };
}

/// The data of each thread, which that thread has touched first, so that it lies in nearby memory.
class Blocks {
 public:
  explicit Blocks(const Places& places) : places_(places) {
    for (const std::vector<std::size_t>& sizes : places.block_bytes) {
      blocks_.emplace_back(std::ranges::max(sizes) + kBlockUnit);
    }
    std::vector<std::jthread> threads;
    for (std::size_t thread = 0; thread < blocks_.size(); ++thread) {
      threads.emplace_back([this, thread] {
        pin_thread(places_.processors[thread]);
        // Some processors do not store zeros over zeros.
        std::ranges::fill(blocks_[thread], '\x3F');
      });
    }
  }

  Burst moving(const MemoryKernel& kernel, std::size_t level) {
    return [this, kernel, level](std::size_t thread) {
      constexpr std::size_t kLeastBurst = std::size_t{16} << 20U;
      const std::size_t bytes = places_.block_bytes[thread][level];
      void* block = blocks_[thread].data();
      std::size_t room = blocks_[thread].size();
      std::align(kBlockUnit, bytes, block, room);
      std::size_t swept = 0;
      for (; swept < kLeastBurst; swept += bytes) {
        kernel.run(block, bytes);
      }
      return kernel.traffic * static_cast<double>(swept);
    };
  }

 private:
  const Places& places_;
  std::vector<Buffer<char>> blocks_;
};

InstructionSet instruction_set(const std::string& name) {
  const std::vector<InstructionSet> sets = usable_instruction_sets();
  if (sets.empty()) {
    throw Error("coppice measures x86-64 and AArch64 only; write the machine file by hand");
  }
  for (const InstructionSet& set : sets) {
    if (name.empty() || set.name == lowered(name)) {
      return set;
    }
  }
  throw UsageError(unknown_name("instruction set of this processor,", name, instruction_sets()));
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const InstructionSet& set : usable_instruction_sets()) {
    names.emplace_back(set.name);
  }
  return names;
}

MeasuredMachine measure_machine(const Team& team, const MeasureOptions& options) {
  const Communicator& ranks = team.ranks;
  InstructionSet set;
  ranks.together([&] { set = instruction_set(options.instructions); });
  const std::vector<std::uint64_t> kinds =
      ranks.all_gather(hash_with(hash_bytes(set.name), set.compute.size()));
  if (std::ranges::min(kinds) != std::ranges::max(kinds)) {
    throw Error("the ranks run on different kinds of processor; measure each kind on its own");
  }
  const Places places = find_places(team);
  std::optional<Blocks> blocks;
  ranks.together([&] { blocks.emplace(places); });

  MeasuredMachine measured{{}, std::string(set.name), places.hosts, places.threads};
  Machine& machine = measured.machine;
  std::vector<std::pair<Burst, double*>> trials;
  machine.compute[kDouble].reserve(set.compute.size());
  machine.compute[kSingle].reserve(set.compute.size());
  for (const ComputeKernel& kernel : set.compute) {
    machine.compute[kernel.precision].push_back({std::string(kernel.name), 0});
    trials.emplace_back(computing(kernel), &machine.compute[kernel.precision].back().rate);
  }
  machine.memory.reserve(places.levels.size());
  for (const std::string& name : places.levels) {
    machine.memory.push_back({name, {{name, 0}}});
    for (const MemoryKernel& kernel : set.memory) {
      trials.emplace_back(blocks->moving(kernel, machine.memory.size() - 1),
                          &machine.memory.back().ceilings[0].rate);
    }
  }
  // Kernels take turns, so that a passing disturbance costs each only one of its trials.
  const int rounds = std::clamp(static_cast<int>(options.seconds / 4), 1, 5);
  const Seconds length(options.seconds / rounds / static_cast<double>(trials.size()));
  const Clock::time_point start = Clock::now();
  const std::clock_t processor_start = std::clock();
  for (int round = 0; round < rounds; ++round) {
    for (const auto& [burst, best] : trials) {
      *best = std::max(*best, run_trial(ranks, places, burst, length));
    }
  }
  const double running = static_cast<double>(std::clock() - processor_start) / CLOCKS_PER_SEC;
  const double share = running / team.threads / Seconds(Clock::now() - start).count();
  measured.was_disturbed = ranks.any(share < 0.8);
  return measured;
}

std::string toml_of(const MeasuredMachine& measured) {
  std::string text = fmt::format(
      "# One host, as `coppice machine` measured it with {} on {} of {}.\n", measured.instructions,
      counted(measured.threads, "thread"), counted(measured.hosts, "host"));
  text += measured.was_disturbed ? "# Other work shared the cores, so these are too low.\n" : "";
  for (const Precision precision : {kDouble, kSingle}) {
    text += fmt::format("\n[{}]  # GFLOP/s\n", kPrecisionNames[precision]);
    for (const Ceiling& ceiling : measured.machine.compute[precision]) {
      text += fmt::format("\"{}\" = {:.5g}\n", ceiling.name, ceiling.rate);
    }
  }
  text += "\n[memory]  # GB/s\n";
  for (const MemoryLevel& level : measured.machine.memory) {
    text += fmt::format("{} = {:.5g}\n", level.name, level.ceilings[0].rate);
  }
  return text;
}

}  // namespace coppice
