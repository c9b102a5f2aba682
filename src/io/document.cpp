#include "coppice/io/document.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <map>
#include <span>

#include "coppice/core/error.hpp"

namespace coppice {
namespace {

using Form = Setting::Form;

/// The text of a value as it was typed.
std::string typed_text(const toml::node& node, std::span<const std::string_view> lines) {
  const toml::source_region& region = node.source();
  std::string text;
  std::size_t column = 0;  // toml++ counts characters, not bytes.
  for (const char byte : lines[region.begin.line - 1]) {
    column += (byte & 0xC0) != 0x80 ? 1 : 0;
    if (column >= region.begin.column && column < region.end.column && byte != '_' &&
        (byte != '+' || !text.empty())) {
      text += byte;
    }
  }
  return text;
}

Setting convert(std::string_view key, const toml::node& node,
                std::span<const std::string_view> lines) {
  Setting setting{.key = std::string(key), .line = node.source().begin.line};
  if (const toml::table* table = node.as_table()) {
    std::multimap<toml::source_position, Setting> in_order;
    for (const auto& [name, item] : *table) {
      in_order.emplace(item.source().begin, convert(name.str(), item, lines));
    }
    for (auto& [position, item] : in_order) {
      setting.items.push_back(std::move(item));
    }
  } else if (const toml::array* array = node.as_array()) {
    setting.form = Form::list;
    for (const toml::node& item : *array) {
      setting.items.push_back(convert(key, item, lines));
    }
  } else if (node.is_string()) {
    setting.form = Form::text;
    setting.text = node.as_string()->get();
  } else if (node.is_integer()) {
    setting.form = Form::integer;
    setting.text = std::to_string(node.as_integer()->get());
  } else {
    // As typed, so that a version 1.10 stays 1.10.
    setting.form = node.is_boolean() ? Form::boolean : node.is_number() ? Form::real : Form::date;
    setting.text = typed_text(node, lines);
  }
  return setting;
}

}  // namespace

const Setting* Setting::find(std::string_view name) const {
  const auto found = std::find_if(items.begin(), items.end(),
                                  [&](const Setting& item) { return item.key == name; });
  return form != Form::table || found == items.end() ? nullptr : &*found;
}

Setting Setting::of_text(std::string key, std::string text) {
  return {.key = std::move(key), .form = Form::text, .text = std::move(text)};
}

Setting Setting::of_texts(std::string key, const std::vector<std::string>& texts) {
  Setting list{.key = std::move(key), .form = Form::list};
  for (const std::string& text : texts) {
    list.items.push_back(of_text(list.key, text));
  }
  return list;
}

Setting parse_toml(std::string_view text) {
  std::vector<std::string_view> lines;
  for (std::size_t start = 0; start <= text.size(); start += lines.back().size() + 1) {
    lines.push_back(text.substr(start, text.find('\n', start) - start));
    // toml++ recurses once for each part of a dotted key, without a limit.
    constexpr std::ptrdiff_t kMostDots = 2000;
    const std::string_view key = lines.back().substr(0, lines.back().find('='));
    if (std::count(key.begin(), key.end(), '.') > kMostDots) {
      throw InputError(fmt::format("a key has more than the limit of {} parts", kMostDots),
                       lines.size());
    }
  }
  try {
    return convert("", toml::parse(text), lines);
  } catch (const toml::parse_error& error) {
    const toml::source_position at = error.source().begin;
    throw InputError(fmt::format("column {}: {}", at.column, error.description()), at.line);
  }
}

}  // namespace coppice
