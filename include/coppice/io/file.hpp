#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "coppice/core/buffer.hpp"

namespace coppice {

/// The system's words for the current `errno`.
std::string system_reason();

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

enum class FileType : std::uint8_t { regular, folder, link, other };

struct FileStatus {
  FileType type = FileType::other;
  std::uint64_t size = 0;
  std::int64_t modified = 0;       ///< Nanoseconds since 1970.
  std::uint64_t shared_inode = 0;  ///< The inode, if the file has several names; else 0.

  bool operator==(const FileStatus&) const = default;
};

/// The part of a path after its last slash, and the part up to and including it.
std::string_view file_name(std::string_view path);
std::string_view folder_of(std::string_view path);

/// `path` as seen from `folder`, which may be empty. A leading `~/` is the home folder.
std::string path_from(std::string_view folder, std::string_view path);

/// The absolute path without links. Throws InputError.
std::string resolved_path(const std::string& path);

/// Whether there is a regular file at `path` that is not empty.
bool has_content(const std::string& path);

/// The total size and the latest time of some files below a folder. Throws InputError.
FileStatus status_of_files(const std::string& folder, const std::vector<std::string>& names);

/// What a folder tells of its contents without a call for each.
struct Listed {
  std::string name;
  std::uint64_t inode = 0;  ///< Only if it is known to be a regular file; else 0.
};
/// Sorted by name. Throws InputError.
std::vector<Listed> list_folder(const std::string& path);
/// The names in a folder, sorted. Throws InputError.
std::vector<std::string> folder_entries(const std::string& path);

/// The pattern that matches only this path.
std::string without_wildcards(std::string_view path);

/// The paths that a shell pattern matches, sorted. `**` stands for any number of folders; as in a
/// shell it does not follow links, which can form cycles.
std::vector<std::string> matching_paths(const std::string& pattern);

/// Reads files one after another with few system calls, reusing its buffer and the folder last
/// opened. Throws InputError with the system's reason. Not thread-safe.
class FileReader {
 public:
  /// Zero bytes follow what is read, so that vector loads may run past its end.
  static constexpr std::size_t kPadding = 256;

  /// Does not follow a link.
  FileStatus status(const std::string& path);

  void open(const std::string& path);
  /// Of the open file.
  FileStatus status() const;
  /// The open file's first `size` bytes, or all of it if it is shorter. Asking for more later
  /// reads only the rest. The view lasts until the next call.
  std::string_view read(std::size_t size);
  /// Forgets what was read, and reads on.
  std::string_view read_next(std::size_t size) {
    filled_ = 0;
    return read(size);
  }

 private:
  /// A descriptor and a name that reach `path` without walking it again.
  std::pair<int, const char*> locate(const std::string& path);

  std::string folder_path_;
  std::size_t visits_ = 0;  // To that folder, in a row.
  Descriptor folder_;
  Descriptor file_;
  Buffer<char> bytes_;
  std::size_t filled_ = 0;
};

/// `text` without a leading UTF-8 byte order mark.
std::string_view without_byte_order_mark(std::string_view text);

/// A text file that a person wrote, which may be a pipe, without its byte order mark.
/// Throws InputError if it cannot be read, is longer than `limit` or is not text.
std::string read_text(const std::string& path, std::size_t limit);

}  // namespace coppice
