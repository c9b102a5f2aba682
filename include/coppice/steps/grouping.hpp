#pragma once

#include <span>
#include <string>

#include "coppice/steps/workspace.hpp"

namespace coppice {

/// Profiles sorted into groups by the values of some metadata keys.
///
/// Values are equal if their texts are, or if they are declared numbers of equal value; so 128,
/// 128.0 and "128" are one group, but "1.1" and "1.10" are two. Groups ascend by the first key,
/// then the next: numbers by value, then other text bytewise, then missing.
struct Grouping {
  Table keys;                      ///< A row for each group; whole, and the same, on every rank.
  Buffer<std::uint32_t> group_of;  ///< For each of this rank's profiles; kNone leaves it out.

  std::size_t size() const { return keys.rows; }
};

/// Collective. Without keys, all profiles are one group. Throws UsageError on an unknown key.
Grouping group_profiles(const Workspace& workspace, std::span<const std::string> keys);

/// Collective. Groups the rows of any distributed text columns.
Grouping group_rows(const Communicator& ranks, std::size_t rows,
                    std::span<const TableColumn> columns);

}  // namespace coppice
