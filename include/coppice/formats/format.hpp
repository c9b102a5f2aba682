#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "coppice/model/builder.hpp"

namespace coppice {

struct ReadOptions {
  /// Accepts a Caliper file without a globals record, which is otherwise taken to be cut short.
  bool allow_no_globals = false;
  /// Builds the tree from annotated regions even where records have sampled stacks.
  bool prefer_regions = false;
};

/// Reads files of one format into one thread's builder. It may remember things between files.
class Reader {
 public:
  virtual ~Reader() = default;

  /// Finishes a profile in the builder for each one in `bytes`, which FileReader::kPadding zero
  /// bytes follow. `origin` lacks only the index and the hash. Throws InputError; the caller then
  /// rolls the builder back.
  virtual void read(std::string_view bytes, Origin origin) = 0;
};

struct Format {
  std::string_view name;
  std::string_view extension;  ///< Promises a file of this format, whatever it holds.
  /// Judges by the first kHeadSize bytes.
  bool (*recognises)(std::string_view head);
  std::unique_ptr<Reader> (*make_reader)(EnsembleBuilder& builder, const ReadOptions& options);
};

inline constexpr std::size_t kHeadSize = std::size_t{1} << 20U;

/// Every format that coppice reads, in the order in which they are tried.
std::span<const Format> formats();

/// Whether the name ends in a format's extension, in either case, and is no dot file.
bool has_profile_extension(std::string_view path);

}  // namespace coppice
