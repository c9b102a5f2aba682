#include "io/json_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "coppice/core/error.hpp"
#include "coppice/io/file.hpp"
#include "coppice/io/json.hpp"

namespace coppice {
namespace {

/// Splits text into tokens, without judging them.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(without_byte_order_mark(text)) {}

  /// Empty at the end.
  std::string_view next() {
    while (!rest_.empty() && is_blank(rest_[0])) {
      rest_.remove_prefix(1);
    }
    std::size_t size = 1;
    if (rest_.starts_with('"')) {
      while (size < rest_.size() && rest_[size] != '"') {
        size += rest_[size] == '\\' ? 2 : 1;
      }
      ++size;
    } else if (!rest_.empty() && !is_mark(rest_[0])) {
      while (size < rest_.size() && !is_blank(rest_[size]) && !is_mark(rest_[size])) {
        ++size;
      }
    }
    const std::string_view token = rest_.substr(0, size);
    rest_.remove_prefix(token.size());
    return token;
  }

  static bool is_mark(char c) {
    return c == ',' || c == ':' || c == '[' || c == ']' || c == '{' || c == '}';
  }

 private:
  static bool is_blank(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

  std::string_view rest_;
};

/// What stands for a number that JSON lacks; empty for other tokens.
std::string_view stand_in(std::string_view token) {
  const bool is_negative = token.starts_with('-');
  token.remove_prefix(is_negative ? 1 : 0);
  if (token == "Infinity" || token == "inf") {
    return is_negative ? R"("\u0000-")" : R"("\u0000+")";
  }
  return token == "NaN" || token == "nan" ? "null" : "";
}

}  // namespace

void fail_in_json(std::string_view text, std::string_view token, std::string_view cause) {
  const std::string_view before(text.data(), token.data());
  throw InputError(fmt::format("at byte {}, {}", before.size(), cause),
                   1 + std::count(before.begin(), before.end(), '\n'));
}

std::string with_stand_ins(std::string_view text) {
  std::string result;
  result.reserve(text.size() + FileReader::kPadding);
  const char* copied = text.data();
  Tokens tokens(text);
  for (std::string_view token; !(token = tokens.next()).empty();) {
    const std::string_view other = stand_in(token);
    if (!other.empty() && Tokens(tokens).next() != ":") {
      result.append(copied, token.data()).append(other);
      copied = token.data() + token.size();
    }
  }
  return result.append(copied, text.data() + text.size());
}

void check_json_syntax(std::string_view text,
                       const std::function<bool(std::string_view)>& is_scalar) {
  enum class Next : std::uint8_t { value, key, colon, comma };
  Next expected = Next::value;
  std::string closers;
  bool has_just_opened = false;
  Tokens tokens(text);
  std::string_view token;
  while (!(token = tokens.next()).empty()) {
    const char first = token[0];
    const bool may_close = std::exchange(has_just_opened, false) || expected == Next::comma;
    if (may_close && closers.ends_with(first)) {
      closers.pop_back();
      expected = Next::comma;
    } else if (expected == Next::comma && first == ',' && !closers.empty()) {
      expected = closers.back() == '}' ? Next::key : Next::value;
    } else if (expected == Next::colon && first == ':') {
      expected = Next::value;
    } else if (expected == Next::value && (first == '[' || first == '{')) {
      closers += first == '[' ? ']' : '}';
      expected = first == '[' ? Next::value : Next::key;
      has_just_opened = true;
      if (closers.size() > kMaxJsonDepth) {
        fail_in_json(text, token,
                     fmt::format("JSON nests deeper than the limit of {}", kMaxJsonDepth));
      }
    } else if ((expected == Next::value || (expected == Next::key && first == '"')) &&
               (!stand_in(token).empty() || is_scalar(token))) {
      expected = expected == Next::key ? Next::colon : Next::comma;
    } else if (closers.empty() || token.end() != text.end()) {
      fail_in_json(text, token, in_quotes(token) + " is not valid JSON here; the file is damaged");
    }
  }
  if (!closers.empty() || expected != Next::comma) {
    fail_in_json(text, token,
                 "the JSON stops before its end: the run was killed, or is still writing; read it "
                 "again later, or remove it");
  }
}

std::string_view nth_json_word(std::string_view text, std::size_t count) {
  Tokens tokens(text);
  for (;;) {
    const std::string_view token = tokens.next();
    if (token.empty() ||
        ((!Tokens::is_mark(token[0]) || token == "[" || token == "{") && count-- == 0)) {
      return token;
    }
  }
}

bool json_starts_with(std::string_view head, std::initializer_list<std::string_view> tokens) {
  Tokens actual(head);
  return std::all_of(tokens.begin(), tokens.end(), [&](std::string_view wanted) {
    const std::string_view token = actual.next();
    return token == wanted || wanted.empty();
  });
}

std::string_view json_member(std::string_view head, std::string_view key, std::size_t depth) {
  Tokens tokens(head);
  const std::string_view first = tokens.next();
  if ((first != "{" && first != "[") ||
      ::memmem(head.data(), head.size(), key.data(), key.size()) == nullptr) {
    return {};
  }
  std::string_view before;
  std::string_view token;
  for (std::size_t open = 1; open > 0 && !(token = tokens.next()).empty(); before = token) {
    if (token == ":" && open == depth && before == key) {
      return tokens.next();
    }
    open += token == "[" || token == "{" ? 1 : 0;
    open -= token == "]" || token == "}" ? 1 : 0;
  }
  return {};
}

std::string json_string(std::string_view bytes) {
  std::string text = "\"";
  for (const char letter : valid_utf8(bytes)) {
    if (letter == '"' || letter == '\\') {
      text.append({'\\', letter});
    } else if (static_cast<unsigned char>(letter) < ' ') {
      text += letter == '\n' ? "\\n" : fmt::format("\\u{:04x}", static_cast<int>(letter));
    } else {
      text += letter;
    }
  }
  return text += '"';
}

}  // namespace coppice
