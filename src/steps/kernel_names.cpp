#include "steps/kernel_names.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string>

namespace coppice {
namespace {

using Tokens = std::vector<std::string>;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_in_word(char letter) {
  return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z');
}

/// Drops the bracketed group at the end of the tokens, if there is one.
void drop_group(Tokens& tokens, std::string_view open, std::string_view close) {
  for (int depth = 0; !tokens.empty() && (depth > 0 || tokens.back() == close);) {
    depth += tokens.back() == close ? 1 : tokens.back() == open ? -1 : 0;
    tokens.pop_back();
    if (depth == 0) {
      return;
    }
  }
}

/// The words and signs that both tools print.
Tokens tokens_of(std::string_view name) {
  using Spelling = std::pair<std::string_view, std::string_view>;
  // `{lambda(long)#1}` is `[lambda(long) (instance 1)]`; empty stands for what is dropped.
  constexpr std::array<Spelling, 13> kSpellings{{{" ", ""},
                                                 {"::", ""},
                                                 {"(anonymous namespace)::", ""},
                                                 {"<unnamed>::", ""},
                                                 {"const", ""},
                                                 {"void", ""},
                                                 {"true", "1"},
                                                 {"false", "0"},
                                                 {"{", "["},
                                                 {"}", "]"},
                                                 {")]", "]"},
                                                 {"#", "instance"},
                                                 {"(instance", "instance"}}};
  Tokens tokens;
  while (!name.empty()) {
    std::size_t length = std::find_if_not(name.begin(), name.end(), is_in_word) - name.begin();
    const bool is_word = length > 0;
    const auto* known =
        std::find_if(kSpellings.begin(), kSpellings.end(), [&](const Spelling& one) {
          return is_word ? name.substr(0, length) == one.first : name.starts_with(one.first);
        });
    length = known != kSpellings.end() ? known->first.size() : std::max<std::size_t>(length, 1);
    std::string_view token = known != kSpellings.end() ? known->second : name.substr(0, length);
    name.remove_prefix(length);
    if (token.empty() || (is_word && name.starts_with("::"))) {
      continue;
    }
    if (is_digit(token[0]) || token == "-") {  // `(unsigned long)128` is `128ul`.
      token = token.substr(0, token.find_last_not_of("ulUL") + 1);
      drop_group(tokens, "(", ")");
    }
    tokens.emplace_back(token);
  }
  return tokens;
}

enum class Detail : std::uint8_t { all, signature, instance, function };

std::string key_of(std::string_view name, Detail detail) {
  Tokens tokens = detail == Detail::all ? Tokens{std::string(name)} : tokens_of(name);
  if (detail >= Detail::instance) {
    drop_group(tokens, "(", ")");
  }
  if (detail == Detail::function) {
    drop_group(tokens, "<", ">");
  }
  std::string key;
  for (const std::string& token : tokens) {
    key.append(token).append(" ");
  }
  return key;
}

/// The index of the only name with each key, or kNone if several have it.
std::map<std::string, std::uint32_t> by_key(std::span<const std::string_view> names,
                                            Detail detail) {
  std::map<std::string, std::uint32_t> indices;
  for (std::uint32_t index = 0; index < names.size(); ++index) {
    const auto [entry, is_new] = indices.try_emplace(key_of(names[index], detail), index);
    entry->second = is_new ? index : kNone;
  }
  return indices;
}

}  // namespace

std::vector<std::uint32_t> match_kernels(std::span<const std::string_view> caliper,
                                         std::span<const std::string_view> ncu) {
  std::vector<std::uint32_t> matches(caliper.size(), kNone);
  for (const Detail detail : {Detail::all, Detail::signature, Detail::instance, Detail::function}) {
    const auto launched = by_key(ncu, detail);
    for (const auto& [key, index] : by_key(caliper, detail)) {
      const auto found = launched.find(key);
      if (index != kNone && matches[index] == kNone && found != launched.end() &&
          found->second != kNone &&
          (detail != Detail::function || key_of(ncu[found->second], Detail::instance) == key)) {
        matches[index] = found->second;
      }
    }
  }
  return matches;
}

}  // namespace coppice
