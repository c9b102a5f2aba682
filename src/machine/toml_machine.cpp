#include <fmt/core.h>

#include "coppice/core/enum_names.hpp"
#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/io/document.hpp"
#include "machine/machine_files.hpp"

namespace coppice {
namespace {

const std::vector<Setting>& items_of(const Setting& table) {
  if (table.form != Setting::Form::table || table.items.empty()) {
    throw InputError(
        fmt::format("write [{}] and below it lines of NAME = NUMBER", printable(table.key)),
        table.line);
  }
  return table.items;
}

/// A number is one ceiling, and a table several, whose names get the prefix.
std::vector<Ceiling> ceilings_of(const Setting& setting, const std::string& prefix) {
  if (setting.is_single()) {
    return {make_ceiling(setting.key, setting.text, setting.line)};
  }
  std::vector<Ceiling> ceilings;
  for (const Setting& item : items_of(setting)) {
    ceilings.push_back(make_ceiling(prefix + item.key, item.text, item.line));
  }
  return ceilings;
}

}  // namespace

Machine parse_toml_machine(std::string_view text) {
  Machine machine;
  for (const Setting& setting : parse_toml(text).items) {
    if (const auto precision = enum_named<Precision>(kPrecisionNames, setting.key)) {
      machine.compute[*precision] = ceilings_of(setting, "");
    } else if (setting.key == "memory") {
      for (const Setting& level : items_of(setting)) {
        machine.memory.push_back({level.key, ceilings_of(level, level.key + " ")});
      }
    } else if (setting.key == "name") {
      machine.name = printable(setting.text);
    } else if (setting.key == "ranks") {
      machine.ranks = static_cast<double>(parse_natural(setting.text).value_or(0));
      if (machine.ranks == 0) {
        throw InputError("ranks must be a whole number above 0", setting.line);
      }
    } else {
      const std::vector<std::string> known{"name", "ranks", "double", "single", "memory"};
      throw InputError(unknown_name("key", setting.key, known), setting.line);
    }
  }
  return machine;
}

}  // namespace coppice
