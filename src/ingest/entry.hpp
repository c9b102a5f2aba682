#pragma once

#include <cstdint>
#include <string>

#include "coppice/core/ids.hpp"

namespace coppice {

/// How directly the user asked for a file.
enum class Reach : std::uint8_t { walked, globbed, named };

/// A path on its way through the listing, and in the end one unit of reading: a file, or a profile
/// that a result stores.
struct Entry {
  enum class State : std::uint8_t { unresolved, unexamined, folder, file, result, stored };

  std::string path;
  State state = State::unresolved;
  Reach reach = Reach::walked;
  std::uint32_t group = 0;
  std::uint64_t size = 0;
  std::int64_t modified = 0;
  std::uint64_t shared_inode = 0;
  std::uint32_t result = kNone;  ///< For a stored profile: which result, and its id there.
  ProfileId stored_id = kNone;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& path& state& reach& group& size& modified& shared_inode& result& stored_id;
  }
};

}  // namespace coppice
