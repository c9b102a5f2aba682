#pragma once

#include "coppice/io/file.hpp"
#include "coppice/model/ensemble.hpp"

namespace coppice {

/// Whether a stored profile could be read again from the file or folder that it came from.
bool is_still_in_its_file(const Origin& origin, FileReader& reader);

}  // namespace coppice
