#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/model/builder.hpp"

namespace coppice {

struct ReadOptions {
  /// Accepts a Caliper file without a globals record, which is otherwise taken to be cut short.
  bool allow_no_globals = false;
  /// Builds the tree from annotated regions even where records have sampled stacks.
  bool prefer_regions = false;
  /// The format of every file; if empty, each is told by its content.
  std::string format;
};

/// Reads files of one format into one thread's builder. It may remember things between files.
class Reader {
 public:
  virtual ~Reader() = default;

  /// Finishes a profile in the builder for each one in `bytes`, which FileReader::kPadding zero
  /// bytes follow. `origin` lacks only the index and the hash. Throws InputError; the caller then
  /// rolls the builder back. For a profile that is a folder, `bytes` is empty and the reader opens
  /// the files below `origin.path` itself.
  virtual void read(std::string_view bytes, Origin origin) = 0;
};

struct Format {
  std::string_view name;
  std::string_view extension;  ///< Promises a file of this format, whatever it holds; or empty.
  /// Judges a file by its first kHeadSize bytes. Null if profiles of this format are folders.
  bool (*recognises)(std::string_view head);
  std::unique_ptr<Reader> (*make_reader)(EnsembleBuilder& builder, const ReadOptions& options);
  /// Given the sorted names in a folder, the files of the profile that it is, as paths below it;
  /// none if it is no such profile. Null if profiles of this format are files.
  std::vector<std::string> (*files_of_folder)(const std::string& path,
                                              const std::vector<std::string>& names) = nullptr;
  /// Read only if named or globbed, not if met in a folder.
  bool only_if_asked = false;
  /// A further test for a file that is met in a folder and lacks the extension; or null.
  bool (*is_certain)(std::string_view head) = nullptr;
  /// A file must be smaller, or it is refused unread.
  std::uint32_t limit_in_gib = 16;
};

inline constexpr std::size_t kHeadSize = std::size_t{1} << 20U;

/// Every format that coppice reads, in the order in which they are tried.
std::span<const Format> formats();
std::vector<std::string> format_names();

/// Whether the name ends in a format's extension, in either case, and is no dot file.
bool has_profile_extension(std::string_view path);

}  // namespace coppice
