#pragma once

#include <map>

#include "coppice/io/file.hpp"
#include "coppice/model/ensemble.hpp"

namespace coppice {

enum class Freshness : std::uint8_t {
  unchanged,
  touched,  ///< Of the same size, but of another time.
  lost,     ///< Gone, or of another size.
};

/// What has become of the file or folder that a stored profile came from. Opens no file.
Freshness freshness_of(const Origin& origin, FileReader& reader);

/// Tells whether a profile's source still holds all that was read, and more: a file has been
/// appended to, or a folder has gained files.
class Growth {
 public:
  bool has_only_grown(const Origin& origin);

 private:
  FileReader reader_;
  std::map<std::pair<std::string, std::uint64_t>, std::uint64_t> hashes_;  // By path and length.
};

}  // namespace coppice
