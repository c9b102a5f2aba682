#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "coppice/io/container.hpp"
#include "coppice/io/file.hpp"

namespace coppice {

/// Reads some extents of a file as one stream, and skips cheaply. Throws InputError.
class ExtentReader {
 public:
  ExtentReader(const std::string& path, std::vector<Extent> extents);

  /// The next bytes; none at the end.
  std::string_view next();
  /// Skips at most `size` bytes, and returns how many.
  std::uint64_t skip(std::uint64_t size);

 private:
  Descriptor file_;
  std::vector<Extent> extents_;  // What is left, last first.
  Buffer<char> block_ = Buffer<char>(std::size_t{64} << 10U);
  bool has_skipped_ = false;
};

}  // namespace coppice
