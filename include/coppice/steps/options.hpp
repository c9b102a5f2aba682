#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/core/error.hpp"
#include "coppice/io/document.hpp"

namespace coppice {

/// One key of a step, or of another table of a job.
struct Option {
  enum class Form : std::uint8_t {
    text,
    texts,  ///< A list, or one text.
    number,
    numbers,  ///< A list, or one number.
    integer,
    flag,
    table,
    any,  ///< The step looks at the Setting itself.
  };
  /// As a default: the key must be given.
  static constexpr std::string_view kRequired = "(required)";

  std::string_view name;
  Form form;
  std::string_view fallback;  ///< The default as text, lists with commas; empty for none.
  std::string_view help;
};

/// A table of settings, checked against the keys that it may have. Every error is a UsageError
/// that says where the setting stands.
class Options {
 public:
  /// `file` is empty for settings from the command line or a program.
  Options(std::span<const Option> known, Setting table, std::string file = "");

  /// Whether the user gave the key.
  bool has(std::string_view name) const;
  /// As given, or the default; a list without items if there is neither.
  const Setting& setting(std::string_view name) const;

  /// Empty if there is no value.
  std::string text(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;
  /// These need a value or a default, and refuse one outside [least, most].
  double number(std::string_view name, double least, double most) const;
  std::int64_t integer(std::string_view name, std::int64_t least, std::int64_t most) const;
  std::vector<double> numbers(std::string_view name) const;
  bool flag(std::string_view name) const;
  /// The index of the value among the words, in either case.
  std::size_t choice(std::string_view name, std::span<const std::string_view> words) const;
  std::size_t choice(std::string_view name, std::initializer_list<std::string_view> words) const {
    return choice(name, std::span(words));
  }
  /// The one of these keys that the user gave; none or several is an error.
  std::string_view one_of(std::initializer_list<std::string_view> names) const;
  /// A path, taken from the folder of the job file if it is relative.
  std::string path(std::string_view name) const;

  /// Runs `work`, and adds the place of the key to any UsageError from it.
  template <class Work>
  decltype(auto) blaming(std::string_view name, const Work& work) const {
    return blaming_at(has(name) ? setting(name) : given_, work);
  }
  /// As `blaming`, for a setting at any depth.
  template <class Work>
  decltype(auto) blaming_at(const Setting& setting, const Work& work) const {
    try {
      return work();
    } catch (const PlacedError&) {
      throw;
    } catch (const UsageError& error) {
      fail_at(setting.line, error.what());
    }
  }
  /// With an empty name, blames the table as a whole.
  [[noreturn]] void fail(std::string_view name, const std::string& problem) const;

  /// The keys that the user gave, as TOML.
  std::string given() const;

 private:
  struct PlacedError : UsageError {
    using UsageError::UsageError;
  };

  [[noreturn]] void fail_at(std::uint32_t line, const std::string& problem) const;
  void check_form(const Option& option, const Setting& setting) const;

  Setting given_;
  Setting defaults_;
  std::string file_;
};

/// A setting's value as TOML, on one line.
std::string toml_of(const Setting& setting);

}  // namespace coppice
