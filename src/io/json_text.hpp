#pragma once

// JSON as text. simdjson tells neither where an error is nor anything about a document's start.

#include <functional>
#include <string>
#include <string_view>

namespace coppice {

/// Throws InputError with the line and the offset of `token`, which lies in `text`.
[[noreturn]] void fail_in_json(std::string_view text, std::string_view token,
                               std::string_view cause);

/// With null for NaN, and a string of a zero byte and a sign for an infinity.
std::string with_stand_ins(std::string_view text);

/// Throws for the first error of syntax, if there is one.
void check_json_syntax(std::string_view text,
                       const std::function<bool(std::string_view)>& is_scalar);

/// The key or value that has `count` others before it.
std::string_view nth_json_word(std::string_view text, std::size_t count);

}  // namespace coppice
