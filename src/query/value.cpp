#include "query/value.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"

namespace coppice::query {
namespace {

using std::partial_ordering;

bool is_date(const Value& value) { return value.tag == Tag::date || value.tag == Tag::bad_date; }

/// `'2023'` and `'20231101'` are meant as dates, and would be read as seconds of the year 1970.
bool is_date_in_digits(const Value& value, const Texts& texts) {
  constexpr std::size_t kYear = 4;
  constexpr std::size_t kDay = 8;
  return value.tag == Tag::integer &&
         (texts.view(value).size() == kYear || texts.view(value).size() == kDay);
}

/// Throws if comparing `text` with `other` could only mislead.
void refuse_misreading(const Value& text, const Value& other, bool for_order, const Texts& texts) {
  if (!text.is_text()) {
    return;
  }
  const bool is_against_seconds = other.kind == Kind::date && other.is_number();
  const bool is_against_date = is_against_seconds || (for_order && other.tag == Tag::date);
  bool is_meant_as_date = text.tag == Tag::bad_date && other.tag == Tag::date;
  if (text.is_literal) {
    is_meant_as_date = is_meant_as_date ||
                       (text.tag == Tag::bad_date && (for_order || !other.is_string())) ||
                       (is_against_seconds && for_order && text.tag == Tag::word) ||
                       (is_against_date && is_date_in_digits(text, texts));
  }
  if (is_meant_as_date) {
    throw UsageError(why_not_a_date(texts.view(text)));
  }
  if (text.is_literal && for_order && text.tag == Tag::word && other.is_number() &&
      !other.is_string()) {
    throw UsageError(fmt::format("cannot order the number {} against the text {}",
                                 texts.spelled(other), in_quotes(texts.view(text))));
  }
}

/// Anything within the period is equal to it.
partial_ordering compare_with_period(const Value& value, Period period, const Texts& texts) {
  bool is_before = false;
  bool is_after = false;
  if (value.tag == Tag::date) {
    is_before = texts.period(value).end <= period.first;
    is_after = texts.period(value).first >= period.end;
  } else if (value.is_number()) {
    const double seconds = seconds_in(value, texts);
    is_before = seconds < static_cast<double>(period.first);
    is_after = seconds >= static_cast<double>(period.end);
  } else {
    return partial_ordering::unordered;
  }
  return is_after <=> is_before;
}

/// Orders two values for a test of order, or else of equality.
partial_ordering compare(const Value& left, const Value& right, bool for_order,
                         const Texts& texts) {
  refuse_misreading(left, right, for_order, texts);
  refuse_misreading(right, left, for_order, texts);
  if (right.tag == Tag::date) {
    return compare_with_period(left, texts.period(right), texts);
  }
  if (left.tag == Tag::date) {
    return 0 <=> compare_with_period(right, texts.period(left), texts);  // NOLINT(*-use-nullptr)
  }
  const bool are_texts = left.is_text() && right.is_text();
  if (left.is_number() && right.is_number()) {
    // The spelling of a boolean means nothing. That of a number does, if one side is a string.
    const bool by_spelling = for_order ? left.is_string() && right.is_string()
                                       : are_texts && (left.is_string() || right.is_string());
    if (!by_spelling || left.kind == Kind::boolean || right.kind == Kind::boolean) {
      return compare_numbers(left, right);
    }
  }
  const auto is_words = [](const Value& value) { return value.is_string() || !value.is_number(); };
  if (are_texts && (!for_order || (is_words(left) && is_words(right)))) {
    return texts.view(left) <=> texts.view(right);
  }
  return partial_ordering::unordered;
}

/// Equal values that are not dates have equal hashes.
std::uint64_t hash_of(const Value& value, const Texts& texts) {
  return value.is_number() ? Cell::of_real(value.real() + 0.0).bits : hash_bytes(texts.view(value));
}

}  // namespace

Value Value::of_large(Wide value) {
  const auto narrow = static_cast<std::uint64_t>(value);
  if (narrow != value) {
    throw UsageError("the result does not fit in a 64-bit integer; use real(x) to round it");
  }
  return {{narrow}, kNone, Tag::natural, Kind::natural};
}

double seconds_in(const Value& number, const Texts& texts) {
  const auto date = number.is_text() && number.kind != Kind::date
                        ? parse_compact_date(texts.view(number))
                        : std::nullopt;
  return date ? static_cast<double>(*date) : number.real();
}

Value number_spelled(std::string_view text) {
  if (const auto integer = parse_integer(text)) {
    return Value::of_integer(*integer);
  }
  if (const auto natural = parse_natural(text)) {
    return Value::of_whole(*natural);
  }
  return Value::of_real(parse_real(text).value_or(NAN));
}

Value Texts::intern(std::string_view text, Kind kind) {
  const Code code = dictionary_.intern(text, kind);
  if (code == values_.size()) {
    Value value = read(trimmed(dictionary_.text(code)), kind);
    value.text = code;
    value.kind = kind;
    values_.push_back(value);
  }
  return values_[code];
}

Value Texts::literal(std::string_view text) {
  Value value = intern(text);
  value.is_literal = true;
  return value;
}

Value Texts::read(std::string_view text, Kind kind) {
  if (const Value number = number_spelled(text); !number.is_missing()) {
    if (kind == Kind::boolean) {
      return Value::of_boolean(number.real() != 0);
    }
    return number;
  }
  if (kind == Kind::real && parse_real(text)) {
    return {};  // NaN
  }
  constexpr std::size_t kLongestBoolean = 5;
  const std::string lower = text.size() <= kLongestBoolean ? lowered(text) : "";
  if (lower == "true" || lower == "false") {
    return Value::of_boolean(lower == "true");
  }
  if (const auto period = parse_date(text)) {
    periods_.push_back(*period);
    return {.cell = {periods_.size() - 1}, .tag = Tag::date};
  }
  return {.tag = looks_like_date(text) ? Tag::bad_date : Tag::word};
}

std::string Texts::spelled(const Value& value) const {
  if (value.is_text()) {
    return std::string(view(value));
  }
  if (value.tag == Tag::boolean) {
    return value.cell.bits != 0 ? "true" : "false";
  }
  return value.tag == Tag::real ? fmt::format("{}", value.real())
                                : fmt::format("{}", value.whole());
}

partial_ordering compare_numbers(const Value& left, const Value& right) {
  if (left.tag != Tag::real && right.tag != Tag::real) {
    return left.whole() <=> right.whole();
  }
  const std::partial_ordering rounded = left.real() <=> right.real();
  if (std::is_neq(rounded) || left.tag == right.tag) {
    return rounded;
  }
  const auto exact = [](const Value& value) {
    return value.tag == Tag::real ? static_cast<Wide>(value.cell.real()) : value.whole();
  };
  return exact(left) <=> exact(right);
}

Value relate_any(Relation relation, const Value& left, const Value& right, const Texts& texts) {
  if (left.is_missing() || right.is_missing()) {
    return {};
  }
  const bool for_order = relation > Relation::unequal;
  const partial_ordering order = compare(left, right, for_order, texts);
  if (for_order && order == partial_ordering::unordered) {
    return {};
  }
  return Value::of_boolean(holds(relation, std::is_lt(order) ? -1 : std::is_eq(order) ? 0 : 1, 0));
}

void ValueSet::insert(const Value& value, const Texts& texts) {
  if (is_date(value)) {
    dates_.push_back(value);
  } else {
    hashed_.emplace(hash_of(value, texts), value);
  }
}

bool ValueSet::contains(const Value& value, const Texts& texts) const {
  const auto is_equal = [&](const Value& item) {
    return relate(Relation::equal, value, item, texts).cell.bits != 0;
  };
  const auto [first, last] = value.tag == Tag::date ? std::pair(hashed_.begin(), hashed_.end())
                                                    : hashed_.equal_range(hash_of(value, texts));
  return std::any_of(first, last, [&](const auto& item) { return is_equal(item.second); }) ||
         std::any_of(dates_.begin(), dates_.end(), is_equal);
}

}  // namespace coppice::query
