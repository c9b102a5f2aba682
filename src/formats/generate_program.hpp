#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/core/error.hpp"
#include "coppice/core/ids.hpp"
#include "coppice/core/text.hpp"
#include "coppice/formats/generate.hpp"

namespace coppice::synthetic {

/// How a region's own time on one rank grows with the problem size n and the number of ranks p.
enum class Law : std::uint8_t {
  constant,
  serial,      ///< n
  parallel,    ///< n / p
  sorting,     ///< n log2(n) / p
  boundary,    ///< sqrt(n / p)
  collective,  ///< log2(p)
  all_to_all,  ///< p
};

struct Region {
  std::string name;
  NodeId parent = kNone;  ///< Always an earlier region.
  Law law = Law::constant;
  double seconds = 0;  ///< The factor of the law, with n in units of 2^20.
};

/// An imaginary program, and how it is usually run.
struct Program {
  std::string name;
  std::vector<Region> regions;
  std::vector<std::uint32_t> ranks;
  std::vector<std::uint64_t> sizes;
  std::vector<Recipe::Key> metadata;
  std::vector<Recipe::Key> minor_metadata;  ///< Picked at random; a profile may lack these keys.
  std::string libraries;
  double missing = 0;
};

/// The entry of a table that has this name. Throws UsageError with the nearest if there is none.
template <class Table>
const auto& entry_named(const Table& table, std::string_view what, std::string_view name) {
  std::vector<std::string> known;
  for (const auto& entry : table) {
    if (entry.name == name) {
      return entry;
    }
    known.emplace_back(entry.name);
  }
  throw UsageError(unknown_name(what, name, known));
}

/// The program that a recipe names, with all the changes that it asks for.
/// Throws UsageError if there is no such program.
Program program_of(const Recipe& recipe);

}  // namespace coppice::synthetic
