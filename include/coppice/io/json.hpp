#pragma once

// JSON documents, parsed by simdjson, whose large header only json.cpp sees.

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/core/number.hpp"

namespace coppice {

/// How deep arrays and objects may nest. A level of a call tree takes two.
inline constexpr std::size_t kMaxJsonDepth = 250'000;
/// The longest document, in bytes.
inline constexpr std::size_t kLongestJson = 0xFFFF'FFFF;

class JsonItems;

/// A value of the document that a JsonParser is reading. Asking it for what it is not fails.
class Json {
 public:
  enum class Form : std::uint8_t { null, boolean, number, string, array, object };

  Form form() const { return form_; }
  /// Whether it is not null.
  explicit operator bool() const { return form_ != Form::null; }
  /// Its name, if it came from `members`.
  std::string_view key() const { return key_; }

  /// Real, integer or, from 2^63 on, natural.
  Number number() const {
    require(Form::number);
    return {number_.type, number_.cell};
  }
  double real() const { return number().real(); }
  bool boolean() const {
    require(Form::boolean);
    return number_.cell.bits != 0;
  }
  std::string_view string() const {
    require(Form::string);
    return string_;
  }
  std::string_view string_or(std::string_view if_null) const { return *this ? string() : if_null; }
  /// A whole number below `count`; `things` says what it numbers.
  std::size_t index(std::size_t count, std::string_view things) const {
    if (number().type != Type::integer || number_.cell.bits >= count) {
      fail_as_index(count, things);
    }
    return number_.cell.bits;
  }
  /// The items of an array, each as by `index`.
  void indices(std::size_t count, std::string_view things, std::vector<std::uint32_t>& into) const;
  /// A value as metadata. An array is `[a,b]`; an object, and what nests deeper, is `...`.
  std::pair<std::string, Kind> text() const;

  /// Null if the object has no such member.
  Json find(std::string_view key) const;
  /// As `find`, but fails on null.
  Json at(std::string_view key) const;
  /// Those of an array and of an object; null has none.
  JsonItems items() const;
  JsonItems members() const;

  /// Makes the parser throw an InputError with this value's line and offset.
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  friend class JsonItems;
  friend class JsonParser;
  using Handle = std::array<std::uintptr_t, 2>;  // One of simdjson's elements or iterators.

  void load(Handle element);
  void require(Form form) const {
    if (form_ != form) {
      fail_as(form);
    }
  }
  [[noreturn]] void fail_as(Form wanted) const;
  [[noreturn]] void fail_as_index(std::size_t count, std::string_view things) const;

  Handle element_{};
  Form form_ = Form::null;
  Number number_{};
  std::string_view string_;
  std::string_view key_;
};

/// One pass over the values in an array or object.
class JsonItems {
 public:
  /// Null after the last; lasts until the next call.
  const Json* next();

  struct Iterator {
    JsonItems* items;
    const Json* value;

    const Json& operator*() const { return *value; }
    void operator++() { value = items->next(); }
    bool operator==(const Iterator&) const = default;
  };
  Iterator begin() { return {this, next()}; }
  Iterator end() { return {this, nullptr}; }

 private:
  friend class Json;

  Json::Handle at_{};
  Json::Handle end_{};
  bool is_object_ = false;
  Json value_;
};

/// The arrays that may hold most of a document: those with this key, given in quotes, inside
/// `depth` brackets. They are parsed a piece at a time, which takes far less memory and time.
struct LongArrays {
  std::string_view key;
  std::size_t depth = 1;
};

/// Reads documents one after another, reusing its memory. Not thread-safe.
class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  /// Hands the document to `use`. FileReader::kPadding bytes must follow `text`. As Python and C
  /// write them, NaN is null and Infinity a number. Throws InputError with line and offset.
  void read(std::string_view text, const std::function<void(const Json&)>& use,
            const LongArrays& long_arrays = {});
  /// The only way into one of the `long_arrays`: hands `use` arrays that together hold its items.
  /// What comes from a piece lasts only until the next. Calls do not nest.
  void each_piece(const Json& array, const std::function<void(const Json&)>& use);

 private:
  struct State;
  /// Parses `json` and hands it to `use`. `place_of` gives the place in the file of one in `json`.
  void parse(State& state, std::string_view json, const std::function<void(const Json&)>& use,
             const std::function<std::size_t(std::size_t)>& place_of);

  std::unique_ptr<State> whole_;
  std::unique_ptr<State> piece_;
  std::string_view text_;
  std::vector<std::vector<std::size_t>> cuts_;
};

// These two judge the start of a document, which may be cut anywhere.

/// Whether these are its first tokens. An empty one stands for any.
bool json_starts_with(std::string_view head, std::initializer_list<std::string_view> tokens);
/// The first token of the first member with this key, given in quotes, inside `depth` brackets.
std::string_view json_member(std::string_view head, std::string_view key, std::size_t depth = 1);

/// Any bytes as a JSON string.
std::string json_string(std::string_view bytes);

}  // namespace coppice
