#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace coppice {

/// A value in a file of settings, with the line it stands on.
struct Setting {
  enum class Form : std::uint8_t { text, integer, real, boolean, date, list, table };

  std::string key;  ///< Within its table.
  Form form = Form::table;
  std::string text;            ///< Of anything but a list or a table.
  std::vector<Setting> items;  ///< Of a list or a table, in the file's order.
  std::uint32_t line = 0;      ///< 0 if it comes from no file.

  bool is_single() const { return form < Form::list; }
  /// A table's item; null if there is none.
  const Setting* find(std::string_view name) const;

  static Setting of_text(std::string key, std::string text);
  static Setting of_texts(std::string key, const std::vector<std::string>& texts);
};

/// The top table of a TOML document. Throws InputError with the line and the column.
Setting parse_toml(std::string_view text);

}  // namespace coppice
