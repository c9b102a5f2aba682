#pragma once

#include <span>
#include <vector>

#include "coppice/ingest/input.hpp"
#include "ingest/entry.hpp"

namespace coppice {

/// The paths that the inputs stand for, with lists read and globs expanded. Throws InputError if a
/// list cannot be read.
std::vector<Entry> expand_inputs(std::span<const Input> inputs, Leftovers& leftovers);

}  // namespace coppice
