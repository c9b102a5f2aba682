#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "coppice/formats/generate.hpp"
#include "formats/generate_program.hpp"

namespace coppice::synthetic {

/// One imaginary run. It refers to its program.
struct Run {
  struct Setting {
    const Recipe::Key* key;
    std::string_view value;
  };

  std::uint32_t ranks = 1;
  std::uint64_t size = 0;
  std::uint64_t launch_date = 0;
  std::uint64_t job = 0;
  std::vector<Setting> settings;
  std::vector<std::uint32_t> counters;  ///< Which of the recipe's counters were measured.
  std::vector<bool> annotated;          ///< For each region, whether the profile has it.
  /// By region, then rank. Whole ticks, so that they add up exactly, also in the file.
  std::vector<double> exclusive;
  std::vector<double> inclusive;
};

Run simulate(const Recipe& recipe, const Program& program, std::uint64_t profile,
             double ticks_per_second);

}  // namespace coppice::synthetic
