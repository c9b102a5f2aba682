#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace coppice {

/// The enumerator with this name, given the names of all in their order.
template <class Enum>
std::optional<Enum> enum_named(std::span<const std::string_view> names, std::string_view name) {
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (names[index] == name) {
      return static_cast<Enum>(index);
    }
  }
  return std::nullopt;
}

}  // namespace coppice
