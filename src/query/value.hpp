#pragma once

// Single values, and the one rule by which expressions and queries compare them.

#include <algorithm>
#include <cmath>
#include <compare>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "coppice/core/column.hpp"
#include "coppice/core/date.hpp"

namespace coppice::query {

/// Holds any signed or unsigned 64-bit integer, and the sum of two.
using Wide = __int128;

/// What a value reads as. Text that spells a number or a boolean has that tag.
enum class Tag : std::uint16_t { missing, boolean, integer, natural, real, word, date, bad_date };

struct Value {
  Cell cell{};        ///< The number, or for Tag::date the index of its period.
  Code text = kNone;  ///< Its entry in Texts, if it is text.
  Tag tag = Tag::missing;
  Kind kind = Kind::string;
  /// A literal that cannot be compared is the user's mistake; such data is just unordered.
  bool is_literal = false;

  static Value of_boolean(bool value) { return {{value}, kNone, Tag::boolean, Kind::boolean}; }
  static Value of_integer(std::int64_t value) {
    return {Cell::of_integer(value), kNone, Tag::integer, Kind::integer};
  }
  /// NaN is missing.
  static Value of_real(double value) {
    return {Cell::of_real(value), kNone, std::isnan(value) ? Tag::missing : Tag::real, Kind::real};
  }
  /// Throws UsageError if it needs more than 64 bits.
  static Value of_whole(Wide value) {
    const auto narrow = static_cast<std::int64_t>(value);
    return narrow == value ? of_integer(narrow) : of_large(value);
  }

  bool is_missing() const { return tag == Tag::missing; }
  bool is_number() const { return tag >= Tag::boolean && tag <= Tag::real; }
  bool is_text() const { return text != kNone; }
  /// Text that was not declared to be a number or a boolean.
  bool is_string() const { return is_text() && (kind == Kind::string || kind == Kind::list); }

  /// For numbers that are not reals.
  Wide whole() const { return tag == Tag::natural ? Wide{cell.bits} : Wide{cell.integer()}; }
  /// For numbers.
  double real() const {
    if (tag == Tag::real) {
      return cell.real();
    }
    return cell.as_real(tag == Tag::natural ? Type::natural : Type::integer);
  }
  Value negated() const { return tag == Tag::real ? of_real(-real()) : of_whole(-whole()); }

 private:
  static Value of_large(Wide value);
};

static_assert(std::has_unique_object_representations_v<Value>,
              "with padding, g++ copies a value in overlapping pieces, which stalls every kernel");

/// The number that `text` spells, exactly if it is a 64-bit integer; else missing.
Value number_spelled(std::string_view text);

/// The text that values refer to. Each entry is read as a number or a date once.
class Texts {
 public:
  Value intern(std::string_view text, Kind kind = Kind::string);
  Value literal(std::string_view text);

  const Dictionary& dictionary() const { return dictionary_; }
  /// For text. The view lasts until the next `intern`.
  std::string_view view(const Value& value) const { return dictionary_.text(value.text); }
  /// Any value but a missing one, as text.
  std::string spelled(const Value& value) const;
  /// For Tag::date.
  Period period(const Value& value) const { return periods_[value.cell.id()]; }

 private:
  Value read(std::string_view text, Kind kind);

  Dictionary dictionary_;
  std::vector<Value> values_;
  std::vector<Period> periods_;
};

/// Exact, also between an integer and a real.
std::partial_ordering compare_numbers(const Value& left, const Value& right);

enum class Relation : std::uint8_t { equal, unequal, less, at_most, greater, at_least };

inline bool holds(Relation relation, double left, double right) {
  switch (relation) {
    case Relation::equal:
      return left == right;
    case Relation::unequal:
      return left != right;
    case Relation::less:
      return left < right;
    case Relation::at_most:
      return left <= right;
    case Relation::greater:
      return left > right;
    default:
      return left >= right;
  }
}

/// As `relate`, without its short cuts.
Value relate_any(Relation relation, const Value& left, const Value& right, const Texts& texts);

/// True, false or missing, as docs/expressions.md says. Throws UsageError for a bad literal or
/// date. Plain numbers take no branch that depends on the outcome.
[[gnu::always_inline]] inline Value relate(Relation relation, const Value& left, const Value& right,
                                           const Texts& texts) {
  constexpr double kAllExact = 0x1p53;
  if (left.is_number() && right.is_number() && !left.is_text() && !right.is_text() &&
      std::abs(right.real()) < kAllExact) {
    return Value::of_boolean(holds(relation, left.real(), right.real()));
  }
  return relate_any(relation, left, right, texts);
}

/// The list of an `in`. Finds numbers and words in constant time.
class ValueSet {
 public:
  void insert(const Value& value, const Texts& texts);
  bool contains(const Value& value, const Texts& texts) const;

 private:
  std::unordered_multimap<std::uint64_t, Value> hashed_;
  std::vector<Value> dates_;
};

/// Remembers one result for each entry of Texts that it is asked about.
class TextMemo {
 public:
  template <class Compute>
  const Value& recall(Code text, const Compute& compute) {
    const bool is_known = text < places_.size() && places_[text] != kNone;
    return is_known ? results_[places_[text]] : learn(text, compute);
  }

 private:
  /// Kept out of line so that `recall` is small enough to be inlined.
  template <class Compute>
  [[gnu::noinline]] const Value& learn(Code text, const Compute& compute) {
    results_.push_back(compute());
    places_.resize(std::max(places_.size(), text + std::size_t{1}), kNone);
    places_[text] = static_cast<Code>(results_.size() - 1);
    return results_.back();
  }

  std::vector<Code> places_;
  std::vector<Value> results_;
};

/// A number that is wanted as a date. Metadata such as `20231106` spells one; others are seconds.
double seconds_in(const Value& number, const Texts& texts);

}  // namespace coppice::query
