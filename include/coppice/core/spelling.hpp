#pragma once

#include <array>
#include <string_view>

#include "coppice/core/column.hpp"

namespace coppice {

using Digits = std::array<char, 32>;

/// A number in the shortest form that reads back exactly, written into `digits`.
std::string_view spelled(Cell number, Type type, Digits& digits);

}  // namespace coppice
