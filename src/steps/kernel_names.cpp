#include "steps/kernel_names.hpp"

#include <algorithm>
#include <array>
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

enum Detail : std::uint8_t { kAll, kSignature, kInstance, kFunction };

std::string joined(const Tokens& tokens) {
  std::string key;
  for (const std::string& token : tokens) {
    key.append(token).append(" ");
  }
  return key;
}

}  // namespace

Code KernelNames::add(std::string_view name) {
  const Code code = names_.intern(name);
  if (code == keys_of_.size()) {
    std::array<Code, 4>& keys = keys_of_.emplace_back();
    Tokens tokens = tokens_of(name);
    keys[kAll] = keys_.intern(name);
    keys[kSignature] = keys_.intern(joined(tokens));
    drop_group(tokens, "(", ")");
    keys[kInstance] = keys_.intern(joined(tokens));
    drop_group(tokens, "<", ">");
    keys[kFunction] = keys_.intern(joined(tokens));
  }
  return code;
}

std::vector<std::uint32_t> KernelNames::match(std::span<const Code> caliper,
                                              std::span<const Code> ncu) {
  holders_.resize(keys_.size());
  std::vector<std::uint32_t> matches(caliper.size(), kNone);
  for (const Detail detail : {kAll, kSignature, kInstance, kFunction}) {
    const auto holders_of = [&](Code name) -> Holders& { return holders_[keys_of_[name][detail]]; };
    for (const Code name : caliper) {
      ++holders_of(name).caliper;
    }
    for (std::uint32_t index = 0; index < ncu.size(); ++index) {
      ++holders_of(ncu[index]).ncu;
      holders_of(ncu[index]).ncu_index = index;
    }
    for (std::size_t index = 0; index < caliper.size(); ++index) {
      const Holders holders = holders_of(caliper[index]);
      if (matches[index] == kNone && holders.caliper == 1 && holders.ncu == 1 &&
          (detail != kFunction ||
           keys_of_[ncu[holders.ncu_index]][kInstance] == keys_of_[caliper[index]][kFunction])) {
        matches[index] = holders.ncu_index;
      }
    }
    for (const std::span<const Code> names : {caliper, ncu}) {
      for (const Code name : names) {
        holders_of(name) = {};
      }
    }
  }
  return matches;
}

}  // namespace coppice
