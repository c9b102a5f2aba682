#include "steps/nights.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "coppice/core/date.hpp"
#include "coppice/core/text.hpp"
#include "coppice/stats/change_points.hpp"
#include "coppice/steps/key_numbers.hpp"

namespace coppice {
namespace {

/// A burst of runs ends at a longer pause, and is a night if it is no longer than this.
constexpr double kPause = 6 * 3600;
constexpr double kLongestBurst = 18 * 3600;

/// Beside `1.9`, the entry `1.10` is a later version and no smaller number. Gives such an entry.
std::string_view version_among(const Column& key) {
  std::string_view padded;
  std::size_t its_decimals = 0;
  std::size_t fewest_decimals = std::string_view::npos;
  for (const Cell cell : key.cells()) {
    const std::string_view text = key.dictionary().text(cell.id());
    const std::size_t point = text.find_first_not_of("0123456789");
    if (key.dictionary().kind(cell.id()) == Kind::string && point < text.size() &&
        text[point] == '.' && parse_natural(text.substr(point + 1))) {
      const std::size_t decimals = text.size() - point - 1;
      fewest_decimals = std::min(fewest_decimals, decimals);
      if (text.ends_with('0') && text[point + 1] != '0' && decimals > its_decimals) {
        padded = text;
        its_decimals = decimals;
      }
    }
  }
  return fewest_decimals < its_decimals ? padded : "";
}

bool holds_dates(const Column& key) {
  return std::any_of(key.cells().begin(), key.cells().end(), [&](Cell cell) {
    const Dictionary& entries = key.dictionary();
    return entries.kind(cell.id()) == Kind::date || parse_date(entries.text(cell.id()));
  });
}

}  // namespace

Nights::Nights(const Workspace& workspace, const Grouping& grouping, const std::string& key,
               NightLength given)
    : times_(key_numbers(workspace, key)),
      order_(identity_order(times_.size())),
      night_of_(times_.size(), kNone) {
  const Communicator& ranks = workspace.ranks();
  const Buffer<std::uint32_t> group_of = for_all_profiles(ranks, grouping.group_of);
  const Column column = ranks.all_gather(metadata_named(workspace.ensemble, key));
  if (const std::string_view version = version_among(column); !version.empty()) {
    throw UsageError(fmt::format(
        "the key {} holds versions, such as {}, which are no numbers; use a date or a build number",
        in_quotes(key), in_quotes(version)));
  }
  const bool are_dates = key == "launchdate" || holds_dates(column);
  std::erase_if(order_, [&](ProfileId profile) { return std::isnan(times_[profile]); });
  std::stable_sort(order_.begin(), order_.end(),
                   [&](ProfileId left, ProfileId right) { return times_[left] < times_[right]; });
  const bool are_unix_times = times_[order_.back()] > 1e9 && times_[order_.back()] < 4e9;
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
  find_present(are_dates || are_unix_times);
}

void Nights::find_present(bool is_one_clock) {
  const auto time_of = [&](std::size_t night) { return times_[profiles(night).front()]; };
  // For the first night of each group, the latest that a group started by then has surely reached.
  std::map<double, double> reached;
  std::vector<std::pair<std::size_t, std::size_t>> spans;
  for (std::size_t first = 0, last = 0; first < size(); first = ++last) {
    while (last + 1 < size() && group_[last + 1] == group_[first]) {
      ++last;
    }
    spans.emplace_back(first, last);
    double& latest = reached.try_emplace(time_of(first), -HUGE_VAL).first->second;
    if (last - first + 1 >= kShortestLevel) {
      latest = std::max(latest, time_of(last + 1 - kShortestLevel));
    }
  }
  for (double latest = -HUGE_VAL; auto& [start, own] : reached) {
    latest = own = std::max(latest, own);
  }
  for (const auto& [first, last] : spans) {
    // A counter that starts far beyond this group's last is another machine's.
    const double horizon = is_one_clock ? HUGE_VAL : 2 * time_of(last) - time_of(first);
    present_.resize(last + 1,
                    std::prev(reached.upper_bound(std::max(horizon, time_of(last))))->second);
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

}  // namespace coppice
