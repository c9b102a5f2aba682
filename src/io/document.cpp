#include "coppice/io/document.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <map>

#include "coppice/core/error.hpp"
#include "coppice/io/file.hpp"

namespace coppice {
namespace {

using Form = Setting::Form;

constexpr std::size_t kNowhere = std::string_view::npos;

/// Finds in a document the places that toml++ gives as a line and a column of characters.
class Source {
 public:
  explicit Source(std::string_view text) : text_(text) {
    std::size_t characters = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (continues_character(at)) {
        continuations_.push_back(characters - 1);
      } else {
        ++characters;
      }
      if (text[at] == '\n') {
        line_starts_.push_back(characters);
      }
    }
  }

  /// Without its end.
  std::string_view line(toml::source_index number) const {
    const std::string_view rest = text_.substr(offset_of({number, 1}));
    return rest.substr(0, std::min(rest.find('\n'), rest.find("\r\n")));
  }

  /// A number, flag or date as it was typed.
  std::string typed(const toml::source_region& region) const {
    const std::size_t first = offset_of(region.begin);
    std::string text(text_.substr(first, offset_of(region.end) - first));
    std::erase(text, '_');
    return text.substr(text.starts_with('+') ? 1 : 0);
  }

 private:
  bool continues_character(std::size_t at) const { return at > 0 && (text_[at] & 0xC0) == 0x80; }

  std::size_t offset_of(toml::source_position place) const {
    const std::size_t line = std::clamp<std::size_t>(place.line, 1, line_starts_.size());
    const std::size_t character = line_starts_[line - 1] + place.column - 1;
    const auto later = std::lower_bound(continuations_.begin(), continuations_.end(), character);
    return std::min(character + (later - continuations_.begin()), text_.size());
  }

  std::string_view text_;
  std::vector<std::size_t> line_starts_{0};  // In characters.
  std::vector<std::size_t> continuations_;   // For each byte that starts no character, its own.
};

/// Where the string or the comment that starts at `at` has its last byte.
std::size_t end_of_quote(std::string_view text, std::size_t at) {
  const char quote = text[at];
  if (quote == '#') {
    return std::min(text.find('\n', at), text.size()) - 1;
  }
  const std::string triple(3, quote);
  const std::string_view mark = text.substr(at, text.substr(at, 3) == triple ? 3 : 1);
  for (at += mark.size(); at < text.size() && !text.substr(at).starts_with(mark);) {
    at += quote == '"' && text[at] == '\\' ? 2 : 1;
  }
  return mark.size() == 1 ? at : std::min(text.find_first_not_of(quote, at), text.size()) - 1;
}

/// toml++ recurses once for each part of a dotted key, without a limit, and searches all tables
/// for each new one.
void check_size(std::string_view text) {
  constexpr int kDeepest = 32;
  constexpr int kMostEntries = 200'000;
  int brackets = 0;
  int parts = 1;
  int entries = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"' || letter == '\'' || letter == '#') {
      at = end_of_quote(text, at);
    }
    brackets += letter == '[' || letter == '{' ? 1 : letter == ']' || letter == '}' ? -1 : 0;
    entries += letter == '=' || letter == ']' ? parts : letter == ',' ? 1 : 0;
    parts = letter == '=' || letter == ',' || letter == ']' || letter == '\n' ? 1 : parts;
    parts += letter == '.' ? 1 : 0;
    if (brackets > kDeepest || parts > kDeepest || entries > kMostEntries) {
      throw InputError(
          entries > kMostEntries
              ? fmt::format("it has more than the limit of {} keys and items", kMostEntries)
              : fmt::format("brackets or a key's parts nest deeper than the limit of {}", kDeepest),
          1 + std::count(text.begin(), text.begin() + at, '\n'));
    }
  }
}

/// What word processors, web pages and habit do to a line that TOML then refuses.
std::string_view hint_for(std::string_view line) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kHints{{
      {"\r", "; the lines end in CR alone, so save the file with LF or CRLF"},
      {"“", "; use straight quotes"},
      {"‘", "; use straight quotes"},
      {"\xC2\xA0", "; the line has a no-break space, which must be a plain one"},
      {"```", "; leave out the lines that start with ```"},
      {"${", "; a ${name} must stand in quotes, also for a number"},
      {"\\", "; put a text with backslashes in single quotes"},
  }};
  for (const auto& [sign, hint] : kHints) {
    if (line.find(sign) != kNowhere) {
      return hint;
    }
  }
  return "";
}

Setting convert(std::string_view key, const toml::node& node, const Source& source) {
  Setting setting{.key = std::string(key), .line = node.source().begin.line};
  if (const toml::table* table = node.as_table()) {
    std::multimap<toml::source_position, Setting> in_order;
    for (const auto& [name, item] : *table) {
      in_order.emplace(item.source().begin, convert(name.str(), item, source));
    }
    for (auto& [position, item] : in_order) {
      setting.items.push_back(std::move(item));
    }
  } else if (const toml::array* array = node.as_array()) {
    setting.form = Form::list;
    for (const toml::node& item : *array) {
      constexpr std::size_t kLongestShown = 100;  // An item has its list's key only for messages.
      setting.items.push_back(convert(key.substr(0, kLongestShown), item, source));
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
    setting.text = source.typed(node.source());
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
  check_size(text);
  const Source source(without_byte_order_mark(text));
  try {
    return convert("", toml::parse(text), source);
  } catch (const toml::parse_error& error) {
    const toml::source_position at = error.source().begin;
    throw InputError(fmt::format("column {}: {}{}", at.column, error.description(),
                                 hint_for(source.line(at.line))),
                     at.line);
  }
}

}  // namespace coppice
