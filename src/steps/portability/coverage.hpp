#pragma once

// Which lines of source each platform's build uses, as the Code Base Investigator reports them.

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "coppice/core/dictionary.hpp"

namespace coppice {

class Coverage {
 public:
  /// From a CSV file with the columns `coverage_key` and `coverage`, or a folder with a file
  /// KEY.json for each key. Throws UsageError with the file and the line.
  void read(const std::string& path);

  /// The mean distance between pairs of platforms, each given by the keys of all that it uses.
  /// Throws UsageError on an unknown key.
  double divergence(std::span<const std::vector<std::string>> platforms) const;

  /// A range of lines or, in the oldest schemas, a region that weighs as much as it has lines of
  /// code.
  struct Piece {
    Code file;
    std::uint32_t first, last, weight;

    auto operator<=>(const Piece&) const = default;
  };

 private:
  void add(const std::string& key, std::string text);

  Dictionary files_;
  std::map<std::string, std::vector<Piece>> sets_;
  bool has_regions_ = false, has_lines_ = false;
};

}  // namespace coppice
