#pragma once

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

/// Whether it still holds all that was read: a file has been appended to, or a folder has gained
/// files.
bool has_only_grown(const Origin& origin, FileReader& reader);

}  // namespace coppice
