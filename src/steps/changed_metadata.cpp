#include "steps/changed_metadata.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "coppice/core/text.hpp"

namespace coppice {
namespace {

/// A shift may be placed this many nights from the change that made it.
constexpr std::uint32_t kLeeway = 3;

bool names_a_revision(std::string_view key) {
  constexpr std::array kWords{"commit", "git", "rev", "sha", "hash", "version", "build"};
  const std::string name = lowered(key);
  return std::any_of(kWords.begin(), kWords.end(),
                     [&](const char* word) { return name.find(word) != std::string::npos; });
}

using Words = std::set<std::string_view>;

std::string only_in(const Words& these, const Words& others) {
  constexpr std::size_t kLongest = 200;
  std::string text;
  for (const std::string_view word : these) {
    if (!others.contains(word) && text.size() <= kLongest) {
      text.append(text.empty() ? "" : ", ").append(word);
    }
  }
  if (text.size() > kLongest) {
    text.resize(kLongest);
    return valid_utf8(text) + "...";
  }
  return text.empty() ? "none" : text;
}

/// The values of one key from night to night.
class KeyHistory {
 public:
  KeyHistory(const Column& key, const Nights& nights)
      : key_(key), nights_(nights), code_of_(ids_of(key)) {
    Words last;
    for (std::uint32_t night = 0; night < nights.size(); ++night) {
      Words words = words_on(night);
      if (night > 0 && nights.group(night) == nights.group(night - 1)) {
        Tally& tally = tallies_[nights.group(night)];
        ++tally.nights;
        if (words != last) {
          ++tally.changes;
          changes_.push_back(night);
        }
      }
      last = std::move(words);
    }
  }

  std::size_t changes(std::uint32_t night) { return tallies_[nights_.group(night)].changes; }
  /// Whether it changes too often for a change to mean anything, as a job's number does.
  bool is_restless(std::uint32_t night) {
    return changes(night) > std::max<std::size_t>(2, tallies_[nights_.group(night)].nights / 4);
  }

  /// Empty if nothing changed between the nights, or within `leeway` of them.
  std::string change_at(NightPair pair, std::uint32_t leeway) const {
    std::string change = between(pair.first, pair.second);
    const std::uint32_t earliest = pair.first + 1 - std::min(leeway, pair.first + 1);
    for (auto night = std::lower_bound(changes_.begin(), changes_.end(), earliest);
         change.empty() && leeway > 0 && night != changes_.end() && *night <= pair.second + leeway;
         ++night) {
      if (nights_.group(*night) == nights_.group(pair.first)) {
        change = between(*night - 1, *night);
      }
    }
    return change;
  }

 private:
  struct Tally {
    std::size_t nights = 0;
    std::size_t changes = 0;
  };

  Words words_on(std::uint32_t night) const {
    Words words;
    for (const ProfileId profile : nights_.profiles(night)) {
      if (code_of_[profile] != kNone) {
        words.insert(key_.dictionary().text(code_of_[profile]));
      }
    }
    return words;
  }

  /// Lists, such as of libraries, are taken apart, so that only the items that differ are shown.
  static Words items_of(const Words& words) {
    Words items;
    for (std::string_view text : words) {
      if (text.starts_with('[') && text.ends_with(']')) {
        text = text.substr(1, text.size() - 2);
        for (std::size_t comma = 0; (comma = text.find(',')) != std::string_view::npos;) {
          items.insert(trimmed(text.substr(0, comma)));
          text.remove_prefix(comma + 1);
        }
      }
      items.insert(trimmed(text));
    }
    return items;
  }

  std::string between(std::uint32_t first, std::uint32_t second) const {
    const Words before = items_of(words_on(first));
    const Words after = items_of(words_on(second));
    return before == after ? "" : only_in(before, after) + " -> " + only_in(after, before);
  }

  const Column& key_;
  const Nights& nights_;
  Buffer<Code> code_of_;
  std::vector<std::uint32_t> changes_;  // The nights that differ from the one before.
  std::map<std::uint32_t, Tally> tallies_;
};

}  // namespace

std::vector<std::string> changed_metadata(const Workspace& workspace, const Nights& nights,
                                          const std::string& order_key,
                                          std::span<const NightPair> pairs) {
  const Communicator& ranks = workspace.ranks();
  if (!ranks.any(!pairs.empty())) {
    return {};
  }
  std::map<NightPair, std::multimap<std::size_t, std::string>> found;
  for (const NightPair& pair : pairs) {
    found.try_emplace(pair);
  }
  for (const TableColumn& key : workspace.ensemble.metadata.columns) {
    const Table whole = ranks.gather({workspace.ensemble.profiles(), {key}});
    const std::string& name = key.field.name;
    if (!ranks.is_root() || name == order_key) {
      continue;
    }
    KeyHistory history(whole.columns[0].values, nights);
    for (auto& [pair, changes] : found) {
      const bool is_restless = history.is_restless(pair.first);
      if (history.changes(pair.first) > 0 && (!is_restless || names_a_revision(name))) {
        if (const std::string change = history.change_at(pair, is_restless ? 0 : kLeeway);
            !change.empty()) {
          changes.emplace(history.changes(pair.first), fmt::format("{}: {}", name, change));
        }
      }
    }
  }
  std::vector<std::string> texts(pairs.size());
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    for (const auto& [count, change] : found[pairs[index]]) {
      texts[index].append(texts[index].empty() ? "" : "; ").append(change);
    }
  }
  return texts;
}

}  // namespace coppice
