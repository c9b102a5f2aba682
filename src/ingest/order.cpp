#include "ingest/order.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace coppice {
namespace {

struct Candidate {
  Origin origin;
  std::uint32_t entry;
  Row profile;
  bool is_history;
};

/// Sorts the profiles of one path, and unmarks those that repeat a run. A file comes before its
/// stored copies in the shard, and wins: a stored copy may have been filtered.
void sort_namesakes(std::vector<Candidate>& namesakes, Mask& keep, Leftovers& leftovers) {
  const auto run_then_entry = [](const Candidate& one) {
    return std::tie(one.origin.member, one.origin.index, one.origin.hash, one.entry);
  };
  std::sort(namesakes.begin(), namesakes.end(), [&](const Candidate& left, const Candidate& right) {
    return run_then_entry(left) < run_then_entry(right);
  });
  const Candidate* kept = nullptr;
  for (const Candidate& one : namesakes) {
    if (kept == nullptr || !one.origin.is_same_run(kept->origin)) {
      kept = keep[one.profile] != 0 ? &one : nullptr;
    } else if (std::exchange(keep[one.profile], 0) != 0 && !one.is_history) {
      leftovers.repeated.add(display_name(one.origin));
    }
  }
  std::sort(namesakes.begin(), namesakes.end(), [](const Candidate& left, const Candidate& right) {
    return left.origin < right.origin;
  });
}

}  // namespace

ProfileOrder order_profiles(std::span<const Part> parts, std::span<const Entry> shard,
                            const Mask& has_failed, Leftovers& leftovers) {
  Buffer<std::uint32_t> entry_of;
  std::vector<Row> firsts;
  for (const Part& part : parts) {
    firsts.push_back(static_cast<Row>(entry_of.size()));
    entry_of.insert(entry_of.end(), part.entry_of.begin(), part.entry_of.end());
  }
  Buffer<Row> order = identity_order(entry_of.size());
  sort_rows(order, entry_of);

  Mask keep(order.size());
  std::transform(entry_of.begin(), entry_of.end(), keep.begin(),
                 [&](std::uint32_t entry) { return has_failed[entry] == 0; });
  std::vector<Candidate> namesakes;
  for (auto first = order.begin(); first != order.end();) {
    const auto last = std::find_if(first + 1, order.end(), [&](Row profile) {
      return shard[entry_of[profile]].path != shard[entry_of[*first]].path;
    });
    namesakes.clear();
    for (auto profile = first; last - first > 1 && profile != last; ++profile) {
      const auto part =
          std::upper_bound(firsts.begin(), firsts.end(), *profile) - firsts.begin() - 1;
      namesakes.push_back({origin_at(parts[part].ensemble.origins, *profile - firsts[part]),
                           entry_of[*profile], *profile, shard[entry_of[*profile]].is_history});
    }
    sort_namesakes(namesakes, keep, leftovers);
    std::transform(namesakes.begin(), namesakes.end(), first,
                   [](const Candidate& one) { return one.profile; });
    first = last;
  }
  return {std::move(order), std::move(keep)};
}

Buffer<Row> drop_profiles(std::vector<Part>& parts, ProfileOrder profiles) {
  Buffer<Row> order = std::move(profiles.order);
  const Placement kept = Placement::keeping(profiles.keep);
  if (kept.size == order.size()) {
    return order;
  }
  auto next = profiles.keep.begin();
  for (Part& part : parts) {
    const Mask own(next, next + std::ssize(part.entry_of));
    next += std::ssize(own);
    keep_profiles(part.ensemble, own);
    const Buffer<std::uint32_t> entries = place(part.entry_of, Placement::keeping(own));
    part.entry_of.assign(entries.begin(), entries.end());
  }
  for (Row& profile : order) {
    profile = kept.destination[profile];
  }
  std::erase(order, kNone);
  return order;
}

}  // namespace coppice
