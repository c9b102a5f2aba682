#include "coppice/core/spelling.hpp"

#include <fmt/compile.h>

namespace coppice {

std::string_view spelled(Cell number, Type type, Digits& digits) {
  const auto spell = [&](auto value) {
    return std::string_view(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
  };
  if (type == Type::real) {
    return spell(number.real());
  }
  return type == Type::integer ? spell(number.integer()) : spell(number.bits);
}

}  // namespace coppice
