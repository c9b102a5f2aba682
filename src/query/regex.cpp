#include "query/regex.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <vector>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"

namespace coppice::query {
namespace {

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

Regex::Regex(std::string_view pattern)
    : compiled_(std::make_shared<RE2>(piece(pattern), RE2::Quiet)) {
  if (!compiled_->ok()) {
    const bool looks_around = compiled_->error_code() == RE2::ErrorBadPerlOp;
    throw UsageError(fmt::format("bad regular expression: {}{}", in_quotes(compiled_->error()),
                                 looks_around ? "; RE2 has no look-around, so use not" : ""));
  }
}

std::size_t Regex::group_count() const { return compiled_->NumberOfCapturingGroups(); }

std::string Regex::group_name(std::size_t group) const {
  const auto& names = compiled_->CapturingGroupNames();
  const auto found = names.find(static_cast<int>(group));
  return found == names.end() ? "" : found->second;
}

bool Regex::is_in(std::string_view text) const {
  return RE2::PartialMatch(piece(text), *compiled_);
}

bool Regex::starts(std::string_view text) const {
  return compiled_->Match(piece(text), 0, text.size(), RE2::ANCHOR_START, nullptr, 0);
}

std::optional<std::string_view> Regex::capture(std::string_view text, std::size_t group) const {
  if (group > group_count()) {
    throw UsageError("the regular expression has only " + counted(group_count(), "group"));
  }
  std::vector<re2::StringPiece> groups(group + 1);
  if (!compiled_->Match(piece(text), 0, text.size(), RE2::UNANCHORED, groups.data(),
                        static_cast<int>(groups.size())) ||
      groups.back().data() == nullptr) {
    return std::nullopt;
  }
  return std::string_view(groups.back().data(), groups.back().size());
}

std::vector<std::optional<std::string_view>> Regex::last_captures(std::string_view text) const {
  std::vector<re2::StringPiece> groups(group_count() + 1);
  std::vector<std::optional<std::string_view>> captures;
  for (std::size_t start = 0;
       start <= text.size() &&
       compiled_->Match({text.data(), text.size()}, start, text.size(), RE2::UNANCHORED,
                        groups.data(), static_cast<int>(groups.size()));) {
    if (captures.empty() || !groups[0].empty()) {
      captures.clear();
      for (const re2::StringPiece group : groups) {
        captures.push_back(group.data() == nullptr
                               ? std::nullopt
                               : std::optional(std::string_view(group.data(), group.size())));
      }
    }
    start = groups[0].data() - text.data() + std::max<std::size_t>(groups[0].size(), 1);
  }
  return captures;
}

std::string Regex::replace(std::string text, std::string_view replacement) const {
  if (std::string problem; !compiled_->CheckRewriteString(piece(replacement), &problem)) {
    throw UsageError(fmt::format("bad replacement {}: {}", in_quotes(replacement), problem));
  }
  RE2::GlobalReplace(&text, *compiled_, piece(replacement));
  return text;
}

}  // namespace coppice::query
