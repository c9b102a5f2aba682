#include "ingest/history.hpp"

#include <algorithm>
#include <numeric>

namespace coppice {
namespace {

/// Whether a rejection names a member of one of these archives, which are sorted.
bool is_inside(std::string_view path, std::span<const std::string> archives) {
  for (; !path.empty(); path = path.substr(0, std::min(path.rfind('/'), path.size() - 1))) {
    if (std::binary_search(archives.begin(), archives.end(), path)) {
      return true;
    }
  }
  return false;
}

}  // namespace

UpdateCounts match_history(std::vector<Entry>& entries, InputResults& results, bool prune) {
  UpdateCounts counts;
  std::vector<std::string> unchanged_archives;
  for (auto first = entries.begin(); first != entries.end();) {
    const auto last = std::find_if(first + 1, entries.end(),
                                   [&](const Entry& entry) { return entry.path != first->path; });
    const bool has_file = first->state == Entry::State::file;
    bool is_unchanged = false;
    bool is_archive = false;
    for (auto entry = first; entry != last; ++entry) {
      if (entry->result == results.updated) {
        entry->is_history =
            !has_file || entry->size != first->size || entry->modified != first->modified;
        ++(entry->is_history ? counts.vanished : counts.unchanged);
        is_unchanged |= !entry->is_history;
        is_archive |= !entry->member.empty();
      }
    }
    if (is_unchanged) {
      first->state = Entry::State::unexamined;
      if (is_archive) {
        unchanged_archives.push_back(first->path);
      }
    }
    first = last;
  }
  std::erase_if(entries, [&](const Entry& entry) {
    return entry.state == Entry::State::unexamined || (prune && entry.is_history);
  });
  // Every other rejected file is tried again, if it is still there.
  std::erase_if(results.rejected[results.updated],
                [&](const Rejection& old) { return !is_inside(old.path, unchanged_archives); });
  return counts;
}

std::uint64_t drop_moved(const Communicator& ranks, std::span<const Part> parts,
                         std::span<const Entry> shard, ProfileOrder& profiles) {
  Buffer<Cell> hash_of;
  Mask is_history;
  for (const Part& part : parts) {
    const std::span<const Cell> hashes = part.ensemble.origins.at("hash").cells();
    hash_of.insert(hash_of.end(), hashes.begin(), hashes.end());
    for (const std::uint32_t entry : part.entry_of) {
      is_history.push_back(shard[entry].is_history ? 1 : 0);
    }
  }
  Column own(Type::natural);
  std::vector<Row> history;
  for (const Row profile : profiles.order) {
    if (is_history[profile] != 0 && profiles.keep[profile] != 0) {
      own.push(hash_of[profile]);
      history.push_back(profile);
    }
  }
  const std::vector<std::uint64_t> counts = ranks.all_gather(history.size());
  const Column all = ranks.all_gather(std::move(own));

  // Of several with the same bytes, all but the first have moved.
  const std::span<const Cell> hashes = all.cells();
  HashIndex firsts;
  const auto first_with = [&](Cell hash) {
    return firsts.find(hash.bits, [&](std::uint32_t index) { return hashes[index] == hash; });
  };
  Mask has_moved(hashes.size());
  for (std::uint32_t index = 0; index < hashes.size(); ++index) {
    if (first_with(hashes[index]) == kNone) {
      firsts.insert(hashes[index].bits, index);
    } else {
      has_moved[index] = 1;
    }
  }
  for (Row profile = 0; profile < hash_of.size(); ++profile) {
    if (const Row first = is_history[profile] == 0 ? first_with(hash_of[profile]) : kNone;
        first != kNone) {
      has_moved[first] = 1;
    }
  }
  ranks.bitwise_or(has_moved);
  const std::uint64_t offset = std::reduce(counts.begin(), counts.begin() + ranks.rank());
  for (std::size_t index = 0; index < history.size(); ++index) {
    profiles.keep[history[index]] = has_moved[offset + index] == 0 ? 1 : 0;
  }
  return std::count(has_moved.begin(), has_moved.end(), 0);
}

}  // namespace coppice
