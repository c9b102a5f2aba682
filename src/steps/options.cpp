#include "coppice/steps/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"

namespace coppice {
namespace {

using Form = Option::Form;

std::span<const Setting> one_or_many(const Setting& setting) {
  return setting.is_single() ? std::span(&setting, 1) : std::span(setting.items);
}

Setting default_of(const Option& option) {
  std::vector<std::string> texts;
  for (std::string_view rest = option.fallback; !rest.empty();) {
    const std::size_t comma = option.form == Form::text ? std::string_view::npos : rest.find(',');
    texts.emplace_back(trimmed(rest.substr(0, comma)));
    rest.remove_prefix(comma == std::string_view::npos ? rest.size() : comma + 1);
  }
  return texts.size() == 1 ? Setting::of_text(std::string(option.name), texts[0])
                           : Setting::of_texts(std::string(option.name), texts);
}

/// Numbers and flags may be in quotes, as `${name}` must be.
bool suits(Form form, const Setting& value) {
  const std::optional<double> number = parse_real(value.text);
  switch (form) {
    case Form::number:
    case Form::numbers:
      return number && !std::isnan(*number);
    case Form::integer:
      return number && std::trunc(*number) == *number;
    case Form::flag:
      return lowered(value.text) == "true" || lowered(value.text) == "false";
    default:
      return value.is_single();
  }
}

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7F') {
      quoted += fmt::format("\\u{:04x}", static_cast<int>(letter));
    } else {
      // A job file spells a literal ${ as $${.
      quoted.append(letter == '{' && quoted.ends_with('$') ? "$" : "");
      quoted.append(letter == '"' || letter == '\\' ? "\\" : "") += letter;
    }
  }
  return valid_utf8(quoted + '"');
}

std::string toml_pair(const Setting& setting) {
  const bool is_bare =
      !setting.key.empty() &&
      lowered(setting.key).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") ==
          std::string::npos;
  return fmt::format("{} = {}", is_bare ? setting.key : toml_string(setting.key), toml_of(setting));
}

}  // namespace

std::string toml_of(const Setting& setting) {
  if (setting.is_single()) {
    return setting.form == Setting::Form::text ? toml_string(setting.text) : setting.text;
  }
  const bool is_list = setting.form == Setting::Form::list;
  std::vector<std::string> items;
  items.reserve(setting.items.size());
  for (const Setting& item : setting.items) {
    items.push_back(is_list ? toml_of(item) : toml_pair(item));
  }
  return is_list ? fmt::format("[{}]", fmt::join(items, ", "))
                 : fmt::format("{{ {} }}", fmt::join(items, ", "));
}

Options::Options(std::span<const Option> known, Setting table, std::string file)
    : given_(std::move(table)), file_(std::move(file)) {
  std::vector<std::string> names;
  for (const Option& option : known) {
    names.emplace_back(option.name);
    defaults_.items.push_back(default_of(option));
  }
  for (const Setting& setting : given_.items) {
    const auto name = std::find(names.begin(), names.end(), setting.key);
    if (name == names.end()) {
      fail_at(setting.line, unknown_name("key", setting.key, names));
    }
    check_form(known[name - names.begin()], setting);
  }
  for (const Option& option : known) {
    if (option.fallback == Option::kRequired && !has(option.name)) {
      fail("", fmt::format("the key '{}' is missing: {}", option.name, option.help));
    }
  }
}

void Options::check_form(const Option& option, const Setting& setting) const {
  constexpr std::array<std::string_view, 7> kWanted{"one text",
                                                    "a text or a list of texts",
                                                    "a number",
                                                    "a number or a list of numbers",
                                                    "a whole number",
                                                    "true or false",
                                                    "a table, such as { key = \"value\" }"};
  const bool is_table = setting.form == Setting::Form::table;
  const bool may_be_list = option.form == Form::texts || option.form == Form::numbers;
  const std::span<const Setting> values = one_or_many(setting);
  const bool is_right =
      option.form == Form::table
          ? is_table
          : !is_table && (may_be_list || setting.is_single()) &&
                std::all_of(values.begin(), values.end(),
                            [&](const Setting& value) { return suits(option.form, value); });
  if (std::any_of(values.begin(), values.end(), [](const Setting& value) {
        return value.text.find('\0') != std::string::npos;
      })) {
    fail_at(setting.line, fmt::format("'{}' cannot hold the character zero", option.name));
  }
  if (!is_right && option.form != Form::any) {
    fail_at(setting.line,
            fmt::format("'{}' must be {}, not {}", option.name,
                        kWanted.at(static_cast<std::size_t>(option.form)), toml_of(setting)));
  }
}

bool Options::has(std::string_view name) const { return given_.find(name) != nullptr; }

const Setting& Options::setting(std::string_view name) const {
  const Setting* setting = has(name) ? given_.find(name) : defaults_.find(name);
  if (setting == nullptr) {
    throw std::logic_error("an op asks for the option '" + std::string(name) + "', which it lacks");
  }
  return *setting;
}

std::string Options::text(std::string_view name) const { return setting(name).text; }

std::vector<std::string> Options::texts(std::string_view name) const {
  std::vector<std::string> texts;
  for (const Setting& value : one_or_many(setting(name))) {
    texts.push_back(value.text);
  }
  return texts;
}

double Options::number(std::string_view name, double least, double most) const {
  const std::optional<double> value = parse_real(text(name));
  if (!value || *value < least || *value > most) {
    fail(name, fmt::format("'{}' must be from {} to {}", name, least, most));
  }
  return *value;
}

std::int64_t Options::integer(std::string_view name, std::int64_t least, std::int64_t most) const {
  const std::optional<std::int64_t> exact = parse_integer(text(name));
  if (exact && *exact >= least && *exact <= most) {
    return *exact;
  }
  constexpr double kLargestExact = 0x1p53;
  return static_cast<std::int64_t>(number(name,
                                          std::max(static_cast<double>(least), -kLargestExact),
                                          std::min(static_cast<double>(most), kLargestExact)));
}

std::vector<double> Options::numbers(std::string_view name) const {
  std::vector<double> numbers;
  for (const std::string& text : texts(name)) {
    numbers.push_back(parse_real(text).value());
  }
  return numbers;
}

bool Options::flag(std::string_view name) const { return lowered(text(name)) == "true"; }

std::size_t Options::choice(std::string_view name, std::span<const std::string_view> words) const {
  const auto word = std::find(words.begin(), words.end(), lowered(trimmed(text(name))));
  if (word == words.end()) {
    fail(name, unknown_name(fmt::format("value of '{}',", name), text(name),
                            std::vector<std::string>(words.begin(), words.end())));
  }
  return word - words.begin();
}

std::string_view Options::one_of(std::initializer_list<std::string_view> names) const {
  const auto is_given = [&](std::string_view name) { return has(name); };
  if (std::count_if(names.begin(), names.end(), is_given) != 1) {
    fail("", fmt::format("give exactly one of the keys '{}'", fmt::join(names, "', '")));
  }
  return *std::find_if(names.begin(), names.end(), is_given);
}

std::string Options::path(std::string_view name) const {
  return path_from(folder_of(file_), text(name));
}

void Options::fail(std::string_view name, const std::string& problem) const {
  fail_at(has(name) ? setting(name).line : given_.line, problem);
}

void Options::fail_at(std::uint32_t line, const std::string& problem) const {
  // An error that has been passed between ranks has kept its place, but not its type.
  const std::string file = printable(file_) + ":";
  throw PlacedError(file_.empty() || problem.starts_with(file)
                        ? problem
                        : fmt::format("{}{}: {}", file, line, problem));
}

std::string Options::given() const {
  std::string text;
  for (const Setting& setting : given_.items) {
    text += toml_pair(setting) + "\n";
  }
  return text;
}

}  // namespace coppice
