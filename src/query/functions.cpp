#include "query/functions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/query/expression.hpp"
#include "query/characters.hpp"

namespace coppice::query {
namespace {

constexpr std::size_t kMany = kMaxExpressionTerms;
constexpr std::size_t kMaxTextBytes = std::size_t{16} << 20U;

/// One row's arguments.
class Arguments {
 public:
  Arguments(const Call& call, std::size_t row) : call_(call), row_(row) {}

  std::size_t size() const { return call_.arguments.size(); }
  const Value& operator[](std::size_t index) const { return call_.arguments[index][row_]; }
  Texts& texts() const { return call_.texts; }
  const Regex& regex() const { return *call_.regex; }
  const ValueSet& list() const { return call_.list; }

  const Value& number(std::size_t index) const {
    if (!(*this)[index].is_number()) {
      refuse_as_number((*this)[index], texts());
    }
    return (*this)[index];
  }

  /// A count or a position, clamped to a range that is safe to calculate with.
  std::int64_t count(std::size_t index) const {
    constexpr double kLargest = std::numeric_limits<std::int32_t>::max();
    const double value = number(index).real();
    if (value != std::trunc(value)) {
      throw UsageError(fmt::format("expected a whole number, but found {}", value));
    }
    return static_cast<std::int64_t>(std::clamp(value, -kLargest, kLargest));
  }

  std::string text(std::size_t index) const { return texts().spelled((*this)[index]); }
  Value of_text(std::string_view text) const { return texts().intern(text); }

 private:
  const Call& call_;
  std::size_t row_;
};

/// The kernel of a function of one row that is missing if any argument is.
/// Knowing the number of arguments, where it is fixed, lets the compiler unroll the check.
template <Value (*function)(Arguments), std::size_t arity = 0>
void strict(const Call& shared, Value* results) {
  const Call call = shared;  // A local copy cannot be changed by writing the results.
  for (std::size_t row = call.first; row < call.last; ++row) {
    const Arguments arguments(call, row);
    bool is_complete = true;
    for (std::size_t index = 0; index < (arity > 0 ? arity : arguments.size()); ++index) {
      is_complete = is_complete && !arguments[index].is_missing();
    }
    results[row] = is_complete ? function(arguments) : Value{};
  }
}

void test_missing(const Call& call, Value* results) {
  for (std::size_t row = call.first; row < call.last; ++row) {
    results[row] = Value::of_boolean(call.arguments[0][row].is_missing());
  }
}

// Logic

template <Relation relation>
inline Value compare(Arguments x) {
  return relate(relation, x[0], x[1], x.texts());
}
Value logical_not(Arguments x) { return Value::of_boolean(is_known_as(false, x[0], x.texts())); }
Value is_listed(Arguments x) { return Value::of_boolean(x.list().contains(x[0], x.texts())); }

// Numbers

/// Exact for two integers.
template <class Operation>
inline Value arithmetic(Arguments x) {
  const Value& left = x.number(0);
  const Value& right = x.number(1);
  if (left.tag == Tag::real || right.tag == Tag::real) {
    return Value::of_real(Operation{}(left.real(), right.real()));
  }
  return Value::of_whole(Operation{}(left.whole(), right.whole()));
}

struct Product {
  double operator()(double left, double right) const { return left * right; }
  /// Two unsigned factors can overflow even a Wide; any large result will do, as it is refused.
  Wide operator()(Wide left, Wide right) const {
    constexpr Wide kLarge = Wide{1} << 62U;
    return left > kLarge && right > kLarge ? kLarge * kLarge : left * right;
  }
};

/// Has the sign of the divisor.
struct Remainder {
  double operator()(double left, double right) const {
    return signed_as(std::fmod(left, right), right);
  }
  Wide operator()(Wide left, Wide right) const { return signed_as(left % right, right); }

  template <class Number>
  static Number signed_as(Number rest, Number divisor) {
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
  }
};

struct FloorQuotient {
  double operator()(double left, double right) const {
    return std::round((left - Remainder{}(left, right)) / right);
  }
  Wide operator()(Wide left, Wide right) const { return (left - Remainder{}(left, right)) / right; }
};

inline Value quotient(Arguments x) { return Value::of_real(x.number(0).real() / x[1].real()); }

template <Value (*divide)(Arguments)>
inline Value unless_by_zero(Arguments x) {
  return x.number(1).real() == 0 ? Value{} : divide(x);
}

Value power(Arguments x) {
  return Value::of_real(std::pow(x.number(0).real(), x.number(1).real()));
}

template <double (*function)(double)>
Value on_real(Arguments x) {
  return Value::of_real(function(x.number(0).real()));
}

/// The number alone, without its spelling.
Value plain(const Value& number) {
  return number.tag == Tag::real ? Value::of_real(number.real()) : Value::of_whole(number.whole());
}

Value negative(Arguments x) { return x.number(0).negated(); }
Value magnitude(Arguments x) {
  return std::signbit(x.number(0).real()) ? negative(x) : plain(x[0]);
}

template <double (*function)(double)>
Value to_whole(Arguments x) {
  return x.number(0).tag == Tag::real ? on_real<function>(x) : plain(x[0]);
}

Value rounded(Arguments x) {
  const std::int64_t digits = x.size() > 1 ? x.count(1) : 0;
  if (x.number(0).tag == Tag::real) {
    constexpr double kAllWhole = 0x1p52;
    constexpr double kMostDigits = std::numeric_limits<double>::max_exponent10;
    const double scale =
        std::pow(10.0, std::min(std::abs(static_cast<double>(digits)), kMostDigits));
    const double scaled = digits < 0 ? x[0].real() / scale : x[0].real() * scale;
    if (std::abs(scaled) >= kAllWhole) {
      return plain(x[0]);
    }
    return Value::of_real(digits < 0 ? std::round(scaled) * scale : std::round(scaled) / scale);
  }
  constexpr std::int64_t kPastAllDigits = 21;
  Wide unit = 1;
  for (std::int64_t digit = 0; digit < std::min(-digits, kPastAllDigits); ++digit) {
    unit *= 10;
  }
  const Wide value = x[0].whole();
  return Value::of_whole((value + (value < 0 ? -unit : unit) / 2) / unit * unit);
}

template <bool largest>
Value extreme(Arguments x) {
  Value best = x.number(0);
  for (std::size_t index = 1; index < x.size(); ++index) {
    const std::partial_ordering order = compare_numbers(x.number(index), best);
    best = (largest ? std::is_gt(order) : std::is_lt(order)) ? x[index] : best;
  }
  return plain(best);
}

Value is_infinite(Arguments x) { return Value::of_boolean(std::isinf(x.number(0).real())); }
Value to_number(Arguments x) { return x[0].is_number() ? plain(x[0]) : Value{}; }
Value to_real(Arguments x) { return Value::of_real(x.number(0).real()); }

Value to_integer(Arguments x) {
  constexpr double kPast64Bits = 0x1p65;
  if (x.number(0).tag != Tag::real) {
    return plain(x[0]);
  }
  return Value::of_whole(static_cast<Wide>(std::clamp(x[0].real(), -kPast64Bits, kPast64Bits)));
}

// Text

void limit_text(std::size_t bytes) {
  if (bytes > kMaxTextBytes) {
    throw UsageError(fmt::format("the text could pass the limit of {} bytes", kMaxTextBytes));
  }
}

Value concatenated(Arguments x) {
  std::string text;
  for (std::size_t index = 0; index < x.size(); ++index) {
    text += x.text(index);
    limit_text(text.size());
  }
  return x.of_text(text);
}

Value lower_case(Arguments x) { return x.of_text(lowered(x.text(0))); }

Value upper_case(Arguments x) {
  std::string text = x.text(0);
  for (char& letter : text) {
    letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  }
  return x.of_text(text);
}

Value without_blanks(Arguments x) { return x.of_text(trimmed(x.text(0))); }
Value length(Arguments x) { return Value::of_whole(character_count(x.text(0))); }

/// A negative position counts from the end.
std::int64_t from_start(std::int64_t position, std::size_t size) {
  return position < 0 ? position + static_cast<std::int64_t>(size) : position;
}

Value substring(Arguments x) {
  const auto at_least_zero = [](std::int64_t value) { return std::max<std::int64_t>(value, 0); };
  std::string text = x.text(0);
  text.erase(0, bytes_of_first(text, at_least_zero(from_start(x.count(1), character_count(text)))));
  if (x.size() > 2) {
    text.resize(bytes_of_first(text, at_least_zero(x.count(2))));
  }
  return x.of_text(text);
}

Value split_part(Arguments x) {
  const std::string text = x.text(0);
  const std::string separator = x.text(1);
  if (separator.empty()) {
    throw UsageError("the separator is empty");
  }
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(std::string_view(text).substr(start, end - start));
    start = end + separator.size();
  }
  const std::int64_t index = from_start(x.count(2), parts.size());
  return index >= 0 && index < std::ssize(parts) ? x.of_text(parts[index]) : Value{};
}

Value contains(Arguments x) {
  return Value::of_boolean(x.text(0).find(x.text(1)) != std::string::npos);
}
Value starts_with(Arguments x) { return Value::of_boolean(x.text(0).starts_with(x.text(1))); }
Value ends_with(Arguments x) { return Value::of_boolean(x.text(0).ends_with(x.text(1))); }
Value matches(Arguments x) { return Value::of_boolean(x.regex().is_in(x.text(0))); }

Value captured(Arguments x) {
  const std::string text = x.text(0);
  const std::size_t first_group = std::min<std::size_t>(x.regex().group_count(), 1);
  const auto group = x.regex().capture(text, x.size() > 2 ? x.count(2) : first_group);
  return group ? x.of_text(*group) : Value{};
}

Value replaced(Arguments x) {
  std::string text = x.text(0);
  const std::string replacement = x.text(2);
  limit_text((text.size() + 1) * (replacement.size() + 1));
  return x.of_text(x.regex().replace(std::move(text), replacement));
}

// Dates

std::int64_t seconds(Arguments x) {
  if (x[0].tag == Tag::date) {
    return x.texts().period(x[0]).first;
  }
  const double value = x[0].is_number() ? std::floor(seconds_in(x[0], x.texts())) : NAN;
  if (value >= static_cast<double>(kCalendar.first) && value < static_cast<double>(kCalendar.end)) {
    return static_cast<std::int64_t>(value);
  }
  throw UsageError(why_not_a_date(x.text(0)));
}

Value to_date(Arguments x) {
  Value date = Value::of_integer(seconds(x));
  date.kind = Kind::date;
  return date;
}

template <int CalendarTime::*part>
Value date_part(Arguments x) {
  return Value::of_integer(calendar_time(seconds(x)).*part);
}

template <std::string (*format)(std::int64_t)>
Value date_text(Arguments x) {
  return x.of_text(format(seconds(x)));
}

template <Value (*function)(Arguments)>
constexpr Function unary(std::string_view usage, Yields yields, std::string_view description = "") {
  return {usage, 1, 1, Form::cheap, yields, strict<function, 1>, description};
}

template <Value (*function)(Arguments)>
constexpr Function binary(std::string_view usage, Yields yields,
                          std::string_view description = "") {
  return {usage, 2, 2, Form::cheap, yields, strict<function, 2>, description};
}

using enum Form;
using enum Yields;

constexpr std::array kFunctions{
    Function{"or", 2, 2, either, logic},
    Function{"and", 2, 2, both, logic},
    unary<logical_not>("not", logic),
    binary<compare<Relation::equal>>("==", boolean),
    binary<compare<Relation::unequal>>("!=", boolean),
    binary<compare<Relation::less>>("<", boolean),
    binary<compare<Relation::at_most>>("<=", boolean),
    binary<compare<Relation::greater>>(">", boolean),
    binary<compare<Relation::at_least>>(">=", boolean),
    unary<is_listed>("in", boolean),
    binary<arithmetic<std::plus<>>>("+", number),
    binary<arithmetic<std::minus<>>>("-", difference),
    binary<arithmetic<Product>>("*", number),
    binary<unless_by_zero<quotient>>("/", real),
    binary<unless_by_zero<arithmetic<FloorQuotient>>>("//", number),
    binary<unless_by_zero<arithmetic<Remainder>>>("%", number),
    unary<negative>("unary -", difference),

    Function{"if(condition, x, ...[, otherwise])", 2, kMany, choice, any, nullptr,
             "The value after the first condition that is true; else otherwise, or missing."},
    Function{"coalesce(x, y, ...)", 2, kMany, coalesce, any, nullptr,
             "The first value that is not missing."},
    Function{"is_null(x)", 1, 1, cheap, boolean, test_missing, "Whether x is missing."},
    unary<is_infinite>("is_inf(x)", boolean, "Whether x is infinite."),

    unary<to_number>("number(x)", first, "The number that x spells, or missing if it spells none."),
    unary<to_integer>("int(x)", integer, "x as an integer, rounded towards zero."),
    unary<to_real>("real(x)", real, "x as a double."),
    Function{"text(x)", 1, 1, costly, text, strict<concatenated>, "x as a string."},

    unary<magnitude>("abs(x)", first, "The absolute value."),
    Function{"min(x, y, ...)", 2, kMany, cheap, number, strict<extreme<false>>,
             "The smallest of the numbers."},
    Function{"max(x, y, ...)", 2, kMany, cheap, number, strict<extreme<true>>,
             "The largest of the numbers."},
    unary<to_whole<std::floor>>("floor(x)", first, "x rounded down."),
    unary<to_whole<std::ceil>>("ceil(x)", first, "x rounded up."),
    Function{"round(x[, digits])", 1, 2, cheap, first, strict<rounded>,
             "x rounded to decimal places; halves go away from zero."},
    binary<power>("pow(x, y)", real, "x to the power y."),
    unary<on_real<std::sqrt>>("sqrt(x)", real, "The square root."),
    unary<on_real<std::cbrt>>("cbrt(x)", real, "The cube root."),
    unary<on_real<std::exp>>("exp(x)", real, "e to the power x."),
    unary<on_real<std::log>>("log(x)", real, "The natural logarithm."),
    unary<on_real<std::log2>>("log2(x)", real, "The logarithm to base 2."),
    unary<on_real<std::log10>>("log10(x)", real, "The logarithm to base 10."),
    unary<on_real<std::sin>>("sin(x)", real, "The sine of x radians."),
    unary<on_real<std::cos>>("cos(x)", real, "The cosine of x radians."),
    unary<on_real<std::tan>>("tan(x)", real, "The tangent of x radians."),

    Function{"concat(x, ...)", 1, kMany, costly, text, strict<concatenated>,
             "The values joined as text."},
    Function{"lower(text)", 1, 1, costly, text, strict<lower_case>,
             "The text with ASCII letters in lower case."},
    Function{"upper(text)", 1, 1, costly, text, strict<upper_case>,
             "The text with ASCII letters in upper case."},
    Function{"trim(text)", 1, 1, costly, text, strict<without_blanks>,
             "The text without blanks at either end."},
    Function{"length(text)", 1, 1, costly, integer, strict<length>, "The number of characters."},
    Function{"substr(text, start[, count])", 2, 3, costly, text, strict<substring>,
             "The characters from start on; 0 is the first and -1 the last."},
    Function{"split(text, separator, index)", 3, 3, costly, text, strict<split_part>,
             "One of the parts, or missing; 0 is the first and -1 the last."},
    Function{"contains(text, part)", 2, 2, costly, boolean, strict<contains>,
             "Whether the part is in the text."},
    Function{"starts_with(text, part)", 2, 2, costly, boolean, strict<starts_with>,
             "Whether the text starts with the part."},
    Function{"ends_with(text, part)", 2, 2, costly, boolean, strict<ends_with>,
             "Whether the text ends with the part."},
    Function{"matches(text, regex)", 2, 2, pattern, boolean, strict<matches>,
             "Whether the regex matches anywhere in the text."},
    Function{"capture(text, regex[, group])", 2, 3, pattern, text, strict<captured>,
             "A group of the first match, or missing; by default group 1, or all if it has none."},
    Function{"replace(text, regex, new)", 3, 3, pattern, text, strict<replaced>,
             "The text with every match replaced; \\1 in new is the first group."},

    unary<to_date>("date(x)", text, "The first second of a date, counted from 1970."),
    unary<date_part<&CalendarTime::year>>("year(date)", integer, "The year, in UTC."),
    unary<date_part<&CalendarTime::month>>("month(date)", integer, "The month, 1 to 12."),
    unary<date_part<&CalendarTime::day>>("day(date)", integer, "The day of the month, 1 to 31."),
    unary<date_part<&CalendarTime::hour>>("hour(date)", integer, "The hour, 0 to 23."),
    Function{"iso_date(date)", 1, 1, costly, text, strict<date_text<iso_date>>,
             "The day as text, such as 2023-11-01."},
    Function{"iso_time(date)", 1, 1, costly, text, strict<date_text<iso_time>>,
             "The second as text, such as 2023-11-01T10:15:00Z."},
};

}  // namespace

std::span<const Function> functions() { return kFunctions; }

const Function* find_function(std::string_view name) {
  const auto* found = std::find_if(kFunctions.begin(), kFunctions.end(),
                                   [&](const Function& entry) { return entry.name() == name; });
  return found == kFunctions.end() ? nullptr : found;
}

void refuse_as_number(const Value& value, const Texts& texts) {
  throw UsageError(fmt::format("{} is not a number; {}", in_quotes(texts.spelled(value)),
                               value.tag == Tag::date
                                   ? "date(x) gives its seconds"
                                   : "number(x) makes such text missing, and concat joins text"));
}

void refuse_as_condition(const Value& value, const Texts& texts) {
  throw UsageError(in_quotes(texts.spelled(value)) +
                   " is neither true nor false; compare it with something");
}

}  // namespace coppice::query

std::vector<coppice::FunctionHelp> coppice::expression_functions() {
  std::vector<FunctionHelp> help;
  for (const query::Function& function : query::functions()) {
    if (!function.description.empty()) {
      help.push_back({function.usage, function.description});
    }
  }
  return help;
}
