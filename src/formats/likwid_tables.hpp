#pragma once

// The tables that likwid-perfctr and likwid-mpirun print, as text or as CSV, amid other output.

#include <map>
#include <memory_resource>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/model/builder.hpp"

namespace coppice {

/// What one group of events measured in one region. Values are by thread; NaN is missing.
struct LikwidBlock {
  using Values = std::pmr::map<std::string_view, std::pmr::vector<double>>;

  std::string_view region;  ///< Empty without the marker API.
  std::string_view group_number;
  std::string_view group;
  std::map<std::string_view, std::string_view> processor;  ///< `CPU name` and the like.
  std::vector<Position> threads;
  Values events;  ///< An event on several counters is their sum.
  Values others;  ///< The region's time and calls, and derived metrics.
};

/// Whether the text has the start of a block.
bool has_likwid_block(std::string_view text);
/// Throws InputError. The views are of `text`, and the values lie in `memory`.
std::vector<LikwidBlock> read_likwid_blocks(std::string_view text,
                                            std::pmr::memory_resource& memory);

}  // namespace coppice
