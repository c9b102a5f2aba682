#pragma once

// Compressed files, and tar and zip archives, as inputs.

#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "coppice/ingest/input.hpp"
#include "coppice/io/container.hpp"
#include "ingest/entry.hpp"

namespace coppice {

/// The index in `formats()` of the format in which to read what starts with `head`.
std::optional<std::size_t> format_of(std::string_view head, Reach reach, const ReadOptions& options,
                                     std::string_view name = {});

/// Appends a container's current member and the padding that readers need, and returns its size.
/// Of a member that is no profile it takes only the start.
std::size_t unpack_member(Container& container, Reach reach, const ReadOptions& options,
                          Buffer<char>& into);

/// Whether `name`, as `display_name` gives it, is of a member of a file that `is_archive` accepts.
template <class IsArchive>
bool is_member_of(std::string_view name, const IsArchive& is_archive) {
  for (std::size_t slash = 0; (slash = name.find('/', slash + 1)) != std::string_view::npos;) {
    if (is_archive(name.substr(0, slash))) {
      return true;
    }
  }
  return false;
}

/// Some members, unpacked.
struct Members {
  struct Member {
    std::string name;
    std::uint32_t entry;
    std::size_t start = 0;
    std::size_t size = 0;
    std::string problem;  ///< Why it could not be unpacked.
  };

  Buffer<char> bytes;
  std::vector<Member> members;
};

/// A container that threads take turns to unpack, each then parsing what it took.
class SharedContainer {
 public:
  /// Entries [first, last) of the shard are one whole container, or members of one.
  SharedContainer(std::span<const Entry> shard, std::uint32_t from, std::uint32_t to,
                  const ReadOptions& options)
      : first(from), last(to), shard_(shard), options_(options) {}

  /// Replaces `batch` with the next members; false if there are none. Thread-safe.
  bool take(Members& batch);

  const std::uint32_t first;
  const std::uint32_t last;
  /// Why none of its members may be used. Final once `take` has given false.
  std::string failure;

 private:
  void unpack(Members& batch);
  std::uint32_t entry_of(const std::string& member) const;

  std::span<const Entry> shard_;
  const ReadOptions& options_;
  std::mutex mutex_;
  std::optional<Container> container_;
  bool is_finished_ = false;
};

/// Gives each member of a large uncompressed archive its own entry, so that ranks can share it.
/// A compressed one stays whole: every rank would have to unpack all that precedes its share.
void split_archives(std::vector<Entry>& entries, int ranks, const ReadOptions& options);

}  // namespace coppice
