#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "coppice/io/json.hpp"

namespace coppice {

/// Where an array divides into pieces: the offsets of its `[`, of some of its commas, and of its
/// end.
using Cuts = std::vector<std::size_t>;

/// The cuts of each such array that is long enough to have a comma among them, in the order of the
/// text. FileReader::kPadding bytes must follow it. Only quotes and brackets are heeded, so the
/// text is valid only if the pieces, and what surrounds them, are.
std::vector<Cuts> cuts_of(std::string_view text, const LongArrays& arrays);

}  // namespace coppice
