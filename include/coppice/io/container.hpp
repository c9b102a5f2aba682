#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/core/buffer.hpp"
#include "coppice/core/error.hpp"

namespace coppice {

/// Whether a file that starts so is compressed with gzip, zstd, xz or bzip2.
bool is_compressed(std::string_view head);
/// Whether it is a tar or zip archive as it stands, so that members can be skipped cheaply.
bool is_plain_archive(std::string_view head);
/// `name` without an ending such as `.gz`.
std::string_view without_compression_ending(std::string_view name);
/// Whether the name promises a tar or zip archive, and is no dot file.
bool has_archive_ending(std::string_view path);

/// Bytes [first, last) of a file.
struct Extent {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

/// A member that cannot be read, in an archive whose other members still can.
class MemberError : public InputError {
 public:
  using InputError::InputError;
};

/// The regular files in a tar or zip archive, compressed or not, in their stored order. A
/// compressed file that is no archive has one member, without a name. Nothing is unpacked to disk.
/// Throws InputError if the container is cut or damaged. Not thread-safe.
class Container {
 public:
  /// Of a plain tar archive, `extents` may choose what is read. Each reaches from the `position` of
  /// a member to that of a later one, or to the end.
  static Container of_file(const std::string& path, std::vector<Extent> extents = {});
  /// The bytes must outlive it.
  static Container of_bytes(std::string_view bytes);
  Container(Container&& other) noexcept;
  Container& operator=(Container&& other) noexcept;
  ~Container();

  /// Moves to the next member. At the end it checks the checksums, and gives false.
  bool next();
  const std::string& name() const;
  /// Where the member's headers start in a plain tar archive.
  std::uint64_t position() const;
  /// Appends at most `most` more of the member's bytes; returns how many.
  std::size_t read(Buffer<char>& into, std::size_t most);
  /// Appends all the rest. Throws MemberError past the limit: 4 GiB, or 200 times the size of the
  /// container if that is less, but at least 256 MiB.
  std::size_t read_rest(Buffer<char>& into);

 private:
  class State;
  explicit Container(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace coppice
