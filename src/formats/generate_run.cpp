#include "formats/generate_run.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "coppice/core/hash.hpp"
#include "coppice/core/text.hpp"
#include "formats/generate_dice.hpp"

namespace coppice::synthetic {
namespace {

constexpr std::uint64_t kFirstLaunch = 1'704'067'200;

/// Keeps the random numbers of one purpose apart from the others'.
enum Purpose : std::uint8_t { for_settings, for_tree, for_times };

/// From basic arithmetic, which rounds alike everywhere; `std::log2` does not.
double portable_log2(double value) {
  int exponent = 0;
  const double mantissa = 2 * std::frexp(value, &exponent);
  const double ratio = (mantissa - 1) / (mantissa + 1);
  double artanh = 0;
  double power = ratio;
  for (int odd = 1; odd < 24; odd += 2) {
    artanh += power / odd;
    power *= ratio * ratio;
  }
  return exponent - 1 + 2 * artanh * std::numbers::log2e;
}

double growth(Law law, double size, double ranks) {
  const double units = size * 0x1p-20;
  switch (law) {
    case Law::constant:
      break;
    case Law::serial:
      return units;
    case Law::parallel:
      return units / ranks;
    case Law::sorting:
      return units * portable_log2(size) / ranks;
    case Law::boundary:
      return std::sqrt(units / ranks);
    case Law::collective:
      return portable_log2(ranks);
    case Law::all_to_all:
      return ranks;
  }
  return 1;
}

void choose_settings(Run& run, const Recipe& recipe, const Program& program,
                     std::uint64_t profile) {
  std::uint64_t place = profile;
  const auto sweep = [&place](const auto& values) -> const auto& {
    const auto& value = values[place % values.size()];
    place /= values.size();
    return value;
  };
  run.ranks = sweep(program.ranks);
  run.size = sweep(program.sizes);
  for (const Recipe::Key& key : program.metadata) {
    run.settings.push_back({&key, sweep(key.values)});
  }

  Dice dice{recipe.seed, profile, for_settings};
  run.launch_date = kFirstLaunch + profile * recipe.interval_seconds;
  run.job = 100'000 + 50 * profile + dice.below(50);
  for (const Recipe::Key& key : program.minor_metadata) {
    if (!dice.chance(program.missing)) {
      run.settings.push_back({&key, key.values[dice.below(key.values.size())]});
    }
  }
  if (recipe.metrics > 0) {
    const std::uint32_t count = recipe.metrics_per_profile.value_or(recipe.metrics);
    const std::uint64_t first = count == recipe.metrics ? 0 : dice.below(recipe.metrics);
    for (std::uint32_t offset = 0; offset < count; ++offset) {
      run.counters.push_back((first + offset) % recipe.metrics);
    }
  }
}

/// A number for each setting that bears on speed, whatever its spelling.
std::vector<std::uint64_t> causes_of(const Run& run) {
  std::vector<std::uint64_t> causes;
  for (const auto& [key, value] : run.settings) {
    if (key->name == "algorithm" || key->name == "compiler" || key->name == "tuning") {
      std::string plain = lowered(value);
      std::erase_if(plain, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
      causes.push_back(hash_bytes(plain));
    }
  }
  std::ranges::sort(causes);
  return causes;
}

/// Each region's own time on the average rank, without noise.
std::vector<double> expected_seconds(const Run& run, const Recipe& recipe, const Program& program,
                                     std::uint64_t profile) {
  const std::vector<std::uint64_t> causes = causes_of(run);
  std::vector<double> seconds;
  std::vector<double> slowness;
  for (const Region& region : program.regions) {
    double slow = region.parent == kNone ? 1 : slowness[region.parent];
    for (const Recipe::Slowdown& slowdown : recipe.slowdowns) {
      slow *= profile >= slowdown.first && slowdown.region == region.name ? slowdown.factor : 1;
    }
    slowness.push_back(slow);
    double time = region.seconds * slow * growth(region.law, double(run.size), run.ranks);
    if (region.law == Law::parallel || region.law == Law::sorting) {
      for (const std::uint64_t cause : causes) {
        time *= Dice{cause, seconds.size()}.between(0.8, 1.25);
      }
    }
    seconds.push_back(time);
  }
  return seconds;
}

/// First-order autoregressive noise, from a profile's own shock and the fading ones before it.
double with_drift(double shock, const Recipe& recipe, std::uint64_t profile, std::size_t region) {
  constexpr double kFaintest = 0.005;
  double squares = 1;
  double weight = recipe.drift;
  while (weight > kFaintest) {
    shock += weight * Dice{recipe.seed, --profile, for_times, region}.normal();
    squares += weight * weight;
    weight *= recipe.drift;
  }
  return shock / std::sqrt(squares);
}

/// Ranks come in pairs, one as much slower than `mean` as the other is faster.
void spread_over_ranks(std::span<double> times, double mean, double imbalance, Dice& dice) {
  times.back() = std::round(mean);
  for (std::size_t rank = 0; rank + 1 < times.size(); rank += 2) {
    const double excess = mean * dice.between(-imbalance, imbalance);
    times[rank] = std::round(mean + excess);
    times[rank + 1] = std::round(mean - excess);
  }
}

std::vector<bool> annotated_regions(const Program& program, Dice dice) {
  std::vector<bool> annotated(program.regions.size());
  annotated[0] = true;
  for (std::size_t region = annotated.size() - 1; region > 0; --region) {
    annotated[region] = annotated[region] || !dice.chance(program.missing);
    annotated[program.regions[region].parent] = true;
  }
  return annotated;
}

}  // namespace

Run simulate(const Recipe& recipe, const Program& program, std::uint64_t profile,
             double ticks_per_second) {
  Run run;
  choose_settings(run, recipe, program, profile);
  run.annotated = annotated_regions(program, Dice{recipe.seed, profile, for_tree});

  const std::vector<double> seconds = expected_seconds(run, recipe, program, profile);
  run.exclusive.resize(seconds.size() * run.ranks);
  for (std::size_t region = 0; region < seconds.size(); ++region) {
    Dice dice{recipe.seed, profile, for_times, region};
    double ticks = seconds[region] * ticks_per_second;
    ticks *= std::max(0.05, 1 + recipe.noise * with_drift(dice.normal(), recipe, profile, region));
    ticks *= dice.chance(recipe.spikes) ? dice.between(1.5, 3) : 1;
    const bool waits = program.regions[region].name.starts_with("MPI_");
    spread_over_ranks(std::span(run.exclusive).subspan(region * run.ranks, run.ranks), ticks,
                      waits ? 0.4 : 0.06, dice);
  }

  run.inclusive = run.exclusive;
  for (std::size_t region = seconds.size() - 1; region > 0; --region) {
    const std::size_t parent = program.regions[region].parent;
    for (std::size_t rank = 0; rank < run.ranks; ++rank) {
      const double time = run.inclusive[region * run.ranks + rank];
      run.inclusive[parent * run.ranks + rank] += time;
      run.exclusive[parent * run.ranks + rank] += run.annotated[region] ? 0 : time;
    }
  }
  return run;
}

}  // namespace coppice::synthetic
