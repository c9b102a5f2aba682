#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace coppice::query {

/// A regular expression in RE2's syntax. Matching takes linear time and is safe on any thread.
class Regex {
 public:
  /// Throws UsageError if the pattern is wrong.
  explicit Regex(std::string_view pattern);

  std::size_t group_count() const;
  /// Empty for a group without a name.
  std::string group_name(std::size_t group) const;
  bool is_in(std::string_view text) const;
  bool starts(std::string_view text) const;
  /// Group `group` of the first match, 0 being all of it; a view of `text`.
  std::optional<std::string_view> capture(std::string_view text, std::size_t group) const;
  /// The groups of the last match, 0 being all of it, as views of `text`; empty if none matches.
  std::vector<std::optional<std::string_view>> last_captures(std::string_view text) const;
  /// `text` with each match replaced; `\1` in the replacement is the first group.
  std::string replace(std::string text, std::string_view replacement) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace coppice::query
