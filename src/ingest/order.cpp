#include "ingest/order.hpp"

#include <algorithm>
#include <tuple>

namespace coppice {
namespace {

struct Candidate {
  Origin origin;
  std::uint32_t entry;
  Row profile;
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
  for (std::size_t index = 1; index < namesakes.size(); ++index) {
    if (namesakes[index].origin.is_same_run(namesakes[index - 1].origin)) {
      keep[namesakes[index].profile] = 0;
      leftovers.repeated.add(display_name(namesakes[index].origin));
    }
  }
  std::sort(namesakes.begin(), namesakes.end(), [](const Candidate& left, const Candidate& right) {
    return left.origin < right.origin;
  });
}

}  // namespace

Buffer<Row> order_profiles(std::vector<Part>& parts, std::span<const Entry> shard,
                           Leftovers& leftovers) {
  Buffer<std::uint32_t> entry_of;
  std::vector<Row> firsts;
  for (const Part& part : parts) {
    firsts.push_back(static_cast<Row>(entry_of.size()));
    entry_of.insert(entry_of.end(), part.entry_of.begin(), part.entry_of.end());
  }
  Buffer<Row> order = identity_order(entry_of.size());
  sort_rows(order, entry_of);

  Mask keep(order.size(), 1);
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
                           entry_of[*profile], *profile});
    }
    sort_namesakes(namesakes, keep, leftovers);
    std::transform(namesakes.begin(), namesakes.end(), first,
                   [](const Candidate& one) { return one.profile; });
    first = last;
  }

  const Placement kept = Placement::keeping(keep);
  if (kept.size == order.size()) {
    return order;
  }
  for (std::size_t index = 0; index < parts.size(); ++index) {
    Part& part = parts[index];
    const Mask own(keep.begin() + firsts[index],
                   keep.begin() + firsts[index] + std::ssize(part.entry_of));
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
