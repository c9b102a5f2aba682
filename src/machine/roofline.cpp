#include "coppice/machine/roofline.hpp"

#include <algorithm>
#include <cmath>

#include "coppice/core/text.hpp"

namespace coppice {

std::uint32_t find_level(const Machine& machine, std::string_view name) {
  const std::string wanted = lowered(name);
  const auto count = static_cast<std::uint32_t>(machine.memory.size());
  for (std::uint32_t level = 0; level < count; ++level) {
    if (lowered(machine.memory[level].name) == wanted) {
      return level;
    }
  }
  return wanted == kCoreLevel ? 0 : wanted == kMainLevel ? count - 1 : kNone;
}

Roofline::Roofline(const Machine& machine, std::span<const std::string> levels) {
  const auto add = [&](std::vector<Line>& lines, const std::vector<Ceiling>& ceilings) {
    for (const Ceiling& ceiling : ceilings) {
      lines.push_back({ceiling.rate * 1e9, static_cast<std::uint32_t>(names_.size())});
      names_.push_back(ceiling.name);
    }
  };
  for (const Precision precision : {kDouble, kSingle}) {
    const bool is_known = !machine.compute[precision].empty();
    add(compute_[precision], machine.compute[is_known ? precision : 1 - precision]);
  }
  for (const std::string& name : levels) {
    std::vector<Line>& lines = memory_.emplace_back();
    const std::uint32_t first = find_level(machine, name);
    levels_.push_back(first == kNone ? nullptr : &machine.memory[first]);
    // The core's bytes may come from any level, so each is a ceiling to them.
    const std::size_t end = lowered(name) == kCoreLevel ? machine.memory.size() : first + 1UL;
    for (std::size_t level = first; first != kNone && level < end; ++level) {
      add(lines, machine.memory[level].ceilings);
    }
  }
}

Rating Roofline::rate(const Kernel& kernel) const {
  const auto seconds_on = [&](const Line& line, double work) {
    return work / (line.per_second * kernel.machines);
  };
  Rating rating;
  double moving = 0;
  for (std::uint32_t level = 0; level < memory_.size(); ++level) {
    if (memory_[level].empty() || std::isnan(kernel.bytes[level])) {
      continue;
    }
    const double seconds = seconds_on(memory_[level][0], kernel.bytes[level]);
    if (rating.level == kNone || seconds > moving) {
      moving = seconds;
      rating.level = level;
    }
  }
  const std::array<double, 2> parts{seconds_on(compute_[kDouble][0], kernel.flops[kDouble]),
                                    seconds_on(compute_[kSingle][0], kernel.flops[kSingle])};
  const double computing = parts[kDouble] + parts[kSingle];
  const std::vector<Line>& flat = compute_[parts[kSingle] > parts[kDouble] ? kSingle : kDouble];
  rating.is_memory_bound = moving > computing;
  rating.least_seconds = std::max(moving, computing);
  rating.roof = (rating.is_memory_bound ? memory_[rating.level] : flat)[0].name;

  const auto consider = [&](const Line& line, double seconds) {
    if (seconds >= rating.least_seconds && seconds < kernel.seconds &&
        seconds > rating.next_seconds) {
      rating.next = line.name;
      rating.next_seconds = seconds;
    }
  };
  for (const Line& line : flat) {
    consider(line, computing * (flat[0].per_second / line.per_second));
  }
  for (std::size_t level = 0; level < memory_.size(); ++level) {
    for (const Line& line : memory_[level]) {
      consider(line, seconds_on(line, kernel.bytes[level]));
    }
  }
  return rating;
}

}  // namespace coppice
