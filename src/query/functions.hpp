#pragma once

// The functions and operators of expressions.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "query/regex.hpp"
#include "query/value.hpp"

namespace coppice::query {

/// What a function works on: rows [first, last) of its arguments.
struct Call {
  std::span<const Value* const> arguments;
  std::size_t first;
  std::size_t last;
  Texts& texts;
  const std::optional<Regex>& regex;  ///< The second argument, for Form::pattern.
  const ValueSet& list;               ///< For `in`.
};

/// Writes the result of row i to `results[i]`. Throws Error, with the cause alone.
using Kernel = void (*)(const Call& call, Value* results);

/// How a function is evaluated. The last four have no kernel, as they skip arguments.
enum class Form : std::uint8_t {
  cheap,
  costly,   ///< Worth doing once for equal arguments.
  pattern,  ///< Costly, and the second argument is a regular expression.
  both,
  either,
  choice,
  coalesce,
};

/// How the type of a result follows from those of the arguments.
enum class Yields : std::uint8_t {
  logic,  ///< A boolean, from booleans.
  boolean,
  integer,
  real,
  text,        ///< Text, or values whose type may differ between rows.
  number,      ///< A number that suits all arguments.
  difference,  ///< The same, but never unsigned.
  first,       ///< A number that suits the first argument.
  any,         ///< One of the arguments.
};

struct Function {
  std::string_view usage;  ///< Starts with the name.
  std::size_t fewest_arguments;
  std::size_t most_arguments;
  Form form;
  Yields yields;
  Kernel kernel;
  std::string_view description;  ///< Empty for an operator.

  std::string_view name() const { return usage.substr(0, usage.find('(')); }
};

std::span<const Function> functions();
/// A function by its name or an operator by its symbol; null if there is none.
const Function* find_function(std::string_view name);

/// These throw a UsageError that shows the value.
[[noreturn]] void refuse_as_number(const Value& value, const Texts& texts);
[[noreturn]] void refuse_as_condition(const Value& value, const Texts& texts);

/// Whether a condition is known to be `truth`.
inline bool is_known_as(bool truth, const Value& value, const Texts& texts) {
  if (value.tag != Tag::boolean && !value.is_missing()) {
    refuse_as_condition(value, texts);
  }
  return (value.tag == Tag::boolean) & (value.cell.bits == static_cast<std::uint64_t>(truth));
}

}  // namespace coppice::query
