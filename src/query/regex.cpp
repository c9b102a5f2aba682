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

std::string Regex::replace(std::string text, std::string_view replacement) const {
  if (std::string problem; !compiled_->CheckRewriteString(piece(replacement), &problem)) {
    throw UsageError(fmt::format("bad replacement {}: {}", in_quotes(replacement), problem));
  }
  RE2::GlobalReplace(&text, *compiled_, piece(replacement));
  return text;
}

}  // namespace coppice::query
