#pragma once

// The words, numbers and quotes that expressions and queries share, and errors that point at them.

#include <optional>
#include <string>
#include <string_view>

#include "coppice/core/error.hpp"
#include "query/value.hpp"

namespace coppice::query {

inline constexpr std::size_t kMaxSourceBytes = std::size_t{1} << 20U;

/// Names the cause and the column, and shows the line with a caret under byte `offset`.
UsageError error_in(std::string_view source, std::size_t offset, std::string_view cause);

/// Does `work`; an Error from it is thrown on, pointing at `offset`.
template <class Work>
decltype(auto) blaming(std::string_view source, std::size_t offset, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw error_in(source, offset, error.what());
  }
}

/// Reads a text from left to right. It always rests on the start of a token or at the end.
class Scanner {
 public:
  /// A name is letters, digits and `_`, and after its first letter also `name_marks`.
  Scanner(std::string_view source, std::string_view name_marks);

  std::size_t offset() const { return offset_; }
  bool at_end() const { return offset_ == source_.size(); }
  bool sees(std::string_view symbol) const { return rest().starts_with(symbol); }
  /// The name that comes next; empty if none does.
  std::string_view next_name() const;

  /// Each of these moves past its token if that comes next, and otherwise stays.
  bool take(std::string_view symbol);
  /// `keyword` is in lower case; the source may have any case.
  bool take_keyword(std::string_view keyword);
  std::string_view take_name();
  /// Text between two of one of `quotes`. A backslash is dropped before a quote or a backslash.
  std::optional<std::string> take_quoted(std::string_view quotes = "\"'");
  /// Without a sign.
  std::optional<Value> take_number();

  void expect(std::string_view symbol);
  /// "expected WHAT, but found ...".
  [[noreturn]] void fail_expecting(std::string_view what) const;
  [[noreturn]] void fail_at(std::size_t offset, std::string_view cause) const;

 private:
  std::string_view rest() const { return source_.substr(offset_); }
  void advance(std::size_t length);

  std::string_view source_;
  std::string_view name_marks_;
  std::size_t offset_ = 0;
};

}  // namespace coppice::query
