#include "steps/nights.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "coppice/core/date.hpp"
#include "coppice/core/text.hpp"
#include "coppice/steps/key_numbers.hpp"

namespace coppice {
namespace {

/// A burst of runs ends at a longer pause, and is a night if it is no longer than this.
constexpr double kPause = 6 * 3600;
constexpr double kLongestBurst = 18 * 3600;
/// A shift may be placed this many nights from the change that made it.
constexpr std::uint32_t kLeeway = 3;

bool holds_dates(const Column& key) {
  return std::any_of(key.cells().begin(), key.cells().end(), [&](Cell cell) {
    const Dictionary& entries = key.dictionary();
    return entries.kind(cell.id()) == Kind::date || parse_date(entries.text(cell.id()));
  });
}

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

Nights::Nights(const Workspace& workspace, const Grouping& grouping, const std::string& key,
               NightLength given)
    : times_(key_numbers(workspace, key)),
      order_(identity_order(times_.size())),
      night_of_(times_.size(), kNone),
      newest_(-HUGE_VAL) {
  const Communicator& ranks = workspace.ranks();
  const Buffer<std::uint32_t> group_of = for_all_profiles(ranks, grouping.group_of);
  const bool are_dates =
      ranks.any(key == "launchdate" || holds_dates(metadata_named(workspace.ensemble, key)));
  std::erase_if(order_, [&](ProfileId profile) { return std::isnan(times_[profile]); });
  std::stable_sort(order_.begin(), order_.end(),
                   [&](ProfileId left, ProfileId right) { return times_[left] < times_[right]; });
  newest_ = times_[order_.back()];
  const bool are_unix_times = newest_ > 1e9 && newest_ < 4e9;
  const bool has_length = given.length && (!given.only_for_dates || are_dates || are_unix_times);
  sort_rows(order_, group_of);
  for (auto first = order_.begin(); first != order_.end();) {
    const auto last = std::find_if(first, order_.end(), [&](ProfileId profile) {
      return group_of[profile] != group_of[*first];
    });
    if (has_length || !are_dates) {
      add_by_length({first, last}, has_length ? *given.length : 0);
    } else {
      add_by_bursts({first, last});
    }
    group_.resize(starts_.size() - 1, group_of[*first]);
    first = last;
  }
  for (std::uint32_t night = 0; night < size(); ++night) {
    for (const ProfileId profile : profiles(night)) {
      night_of_[profile] = night;
    }
  }
}

void Nights::add_by_length(std::span<const ProfileId> profiles, double length) {
  for (auto first = profiles.begin(); first != profiles.end();) {
    const auto last = std::find_if(first, profiles.end(), [&](ProfileId profile) {
      const double later = times_[profile] - times_[*first];
      return later > 0 && later >= length;
    });
    starts_.push_back(starts_.back() + static_cast<Row>(last - first));
    first = last;
  }
}

void Nights::add_by_bursts(std::span<const ProfileId> profiles) {
  for (auto first = profiles.begin(); first != profiles.end();) {
    const auto pause = std::adjacent_find(
        first, profiles.end(),
        [&](ProfileId one, ProfileId next) { return times_[next] - times_[one] > kPause; });
    const std::span burst(first, pause == profiles.end() ? pause : pause + 1);
    const bool is_night = burst.size() < profiles.size() &&
                          times_[burst.back()] - times_[burst.front()] <= kLongestBurst;
    add_by_length(burst, is_night ? HUGE_VAL : 0);
    first += std::ssize(burst);
  }
}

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
