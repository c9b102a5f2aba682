#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "coppice/core/ids.hpp"
#include "coppice/io/container.hpp"

namespace coppice {

/// How directly the user asked for a file.
enum class Reach : std::uint8_t { walked, globbed, named };

/// A path on its way through the listing, and in the end one unit of reading: a file, or a profile
/// that a result stores.
struct Entry {
  static constexpr bool kIsNumerous = true;  ///< See serialize.hpp.

  enum class State : std::uint8_t { unresolved, unexamined, folder, file, result, stored };

  std::string path;
  State state = State::unresolved;
  Reach reach = Reach::walked;
  std::uint32_t group = 0;
  std::uint64_t size = 0;
  std::int64_t modified = 0;
  std::uint64_t shared_inode = 0;
  /// Set for as long as the file has only been listed, and has a neighbour's size. Only on a lone
  /// rank.
  std::uint64_t listed_inode = 0;
  std::uint32_t result = kNone;  ///< For a stored profile: which result, and its id there.
  ProfileId stored_id = kNone;
  bool is_history = false;  ///< Stored by the result being updated, and no longer in its file.

  std::string member;                   ///< Within the archive at `path`; empty for a whole file.
  Extent extent;                        ///< Where the member lies, if that is a plain tar.
  std::uint32_t sharers = 1;            ///< Among how many entries `size` is to be divided.
  std::uint32_t folder_format = kNone;  ///< For a folder that is one profile.

  bool is_guessed() const { return listed_inode != 0; }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& path& state& reach& group& size& modified& shared_inode& result& stored_id;
    archive& is_history& member& extent.first& extent.last& sharers& folder_format;
  }
};

/// By path and member; a file comes before the profiles that results store of it.
inline bool comes_before(const Entry& left, const Entry& right) {
  int order = left.path.compare(right.path);
  order = order != 0 ? order : left.member.compare(right.member);
  return order != 0 ? order < 0 : left.state < right.state;
}

/// Sorts stably a list of which the first `sorted` entries, and the others, are each in order.
inline void merge_tail(std::vector<Entry>& entries, std::size_t sorted) {
  const auto middle = entries.begin() + static_cast<std::ptrdiff_t>(sorted);
  std::inplace_merge(entries.begin(), middle, entries.end(), comes_before);
}

}  // namespace coppice
