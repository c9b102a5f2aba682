#include "ingest/history.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "coppice/core/cell_index.hpp"
#include "coppice/parallel/serialize.hpp"
#include "ingest/containers.hpp"
#include "ingest/freshness.hpp"

namespace coppice {
namespace {

/// The files that an update need not open.
struct Unchanged {
  struct File {
    std::uint32_t entry;
    std::uint32_t profiles;
    Cell stamp;
  };

  std::vector<File> files;
  Buffer<std::uint32_t> file_of;  ///< For each stored profile, its place in `files`; else kNone.
};

Unchanged find_unchanged(std::span<const Entry> entries, const Table& origins,
                         std::span<const Cell> stamps, const Stamper& stamper) {
  const CellIndex known(stamps);
  Unchanged unchanged{.file_of = Buffer<std::uint32_t>(origins.rows, kNone)};
  std::vector<ProfileId> own;
  ProfileId next = 0;
  for (std::uint32_t index = 0; index < entries.size(); ++index) {
    const Entry& file = entries[index];
    if (file.state != Entry::State::file) {
      continue;
    }
    own.clear();
    for (; next < origins.rows; ++next) {
      const Origin origin = origin_at(origins, next);
      const int order = origin.path.compare(file.path);
      if (order > 0) {
        break;
      }
      if (order == 0 && origin.size == file.size && origin.modified == file.modified) {
        own.push_back(next);
      }
    }
    const Cell stamp{stamper.stamp(file, own.size())};
    if (known.contains(stamp)) {
      for (const ProfileId profile : own) {
        unchanged.file_of[profile] = static_cast<std::uint32_t>(unchanged.files.size());
      }
      unchanged.files.push_back({index, static_cast<std::uint32_t>(own.size()), stamp});
    }
  }
  return unchanged;
}

/// An archive that is not opened keeps the rejections of its members. Every other rejected file is
/// tried again, if it is still there.
void carry_rejections(std::vector<Rejection>& rejections, std::span<const Entry> entries,
                      const Unchanged& unchanged) {
  const auto is_unchanged = [&](std::string_view path) {
    const auto found = std::partition_point(
        unchanged.files.begin(), unchanged.files.end(),
        [&](const Unchanged::File& file) { return entries[file.entry].path < path; });
    return found != unchanged.files.end() && entries[found->entry].path == path;
  };
  std::erase_if(rejections,
                [&](const Rejection& old) { return !is_member_of(old.path, is_unchanged); });
}

/// The hash of each profile, counted through the parts. Equal profiles within one file, such as two
/// rows of a table, are runs of their own, so each repeat gets another hash.
Buffer<Cell> identities(std::span<const Part> parts) {
  Buffer<Cell> hashes;
  for (const Part& part : parts) {
    std::map<std::pair<std::uint64_t, std::int64_t>, std::uint64_t> seen;
    Origin previous;
    for (std::size_t row = 0; row < part.ensemble.profiles(); ++row) {
      const Origin origin = origin_at(part.ensemble.origins, row);
      std::uint64_t repeats = 0;
      if (origin.path == previous.path && origin.member == previous.member) {
        seen.try_emplace({previous.hash, previous.modified}, 1);
        repeats = seen[{origin.hash, origin.modified}]++;
      } else {
        seen.clear();
      }
      hashes.push_back(
          {repeats == 0 || origin.index == 0 ? origin.hash : hash_with(origin.hash, repeats)});
      previous = origin;
    }
  }
  return hashes;
}

/// A profile that an update found stored, but no longer in its file.
struct Remnant {
  Row profile;
  Origin origin;
  bool has_file;  ///< One has been read at its path.
};

/// Those that are still marked, in their final order. Unmarks the ones whose files have only
/// grown, and have been read again.
std::vector<Remnant> remnants_of(std::span<const Part> parts, std::span<const Entry> shard,
                                 ProfileOrder& profiles) {
  std::set<std::string_view> read_again;
  std::vector<Remnant> remnants;
  Row profile = 0;
  for (const Part& part : parts) {
    for (std::size_t row = 0; row < part.entry_of.size(); ++row, ++profile) {
      const Entry& entry = shard[part.entry_of[row]];
      if (profiles.keep[profile] != 0 && entry.is_history) {
        remnants.push_back({profile, origin_at(part.ensemble.origins, row)});
      } else if (profiles.keep[profile] != 0 && entry.state == Entry::State::file) {
        read_again.insert(entry.path);
      }
    }
  }
  Growth growth;
  for (Remnant& one : remnants) {
    one.has_file = read_again.contains(one.origin.path);
    if (one.has_file && one.origin.member.empty() && growth.has_only_grown(one.origin)) {
      profiles.keep[one.profile] = 0;
    }
  }
  std::erase_if(remnants, [&](const Remnant& one) { return profiles.keep[one.profile] == 0; });
  const Placement places = Placement::from_order(profiles.order, profiles.keep.size());
  std::ranges::sort(remnants, {},
                    [&](const Remnant& one) { return places.destination[one.profile]; });
  return remnants;
}

/// The hashes that come from more than one source, given the hash and the source of each profile.
Column shared_hashes(const Table& all) {
  const std::span<const Cell> hashes = all.at("hash").cells();
  const std::span<const Cell> sources = all.at("source").cells();
  Column shared(Type::natural);
  const CellIndex known(hashes);
  for (std::uint32_t index = 0; index < hashes.size(); ++index) {
    if (sources[known.first_like(index)] != sources[index]) {
      shared.push(hashes[index]);
    }
  }
  return shared;
}

}  // namespace

void mark_moved(const Communicator& ranks, std::span<const Part> parts, std::span<Entry> shard,
                const ProfileOrder& profiles, Leftovers& leftovers) {
  const auto for_each_kept = [&](const auto& visit) {
    std::size_t profile = 0;
    for (const Part& part : parts) {
      const std::span<const Cell> hashes = part.ensemble.origins.at("hash").cells();
      for (std::size_t row = 0; row < hashes.size(); ++row) {
        if (profiles.keep[profile++] != 0) {
          visit(part, row, hashes[row], shard[part.entry_of[row]]);
        }
      }
    }
  };
  Column hashes(Type::natural);
  Column sources(Type::natural);
  for_each_kept([&](const Part& /*part*/, std::size_t /*row*/, Cell hash, const Entry& entry) {
    hashes.push(hash);
    sources.push({entry.result});
  });
  Table own;
  own.add({.name = "hash"}, std::move(hashes));
  own.add({.name = "source"}, std::move(sources));
  const Column found = ranks.all_gather(shared_hashes(ranks.gather(std::move(own))));
  const CellIndex shared(found.cells());
  FileReader reader;
  for_each_kept([&](const Part& part, std::size_t row, Cell hash, Entry& entry) {
    if (entry.state == Entry::State::stored && !entry.is_history && shared.contains(hash)) {
      const Origin origin = origin_at(part.ensemble.origins, row);
      entry.is_history = freshness_of(origin, reader) != Freshness::unchanged;
      if (entry.is_history) {
        leftovers.repeated.add(display_name(origin));
      }
    }
  });
}

UpdateCounts match_history(std::vector<Entry>& entries, InputResults& results,
                           const Stamper& stamper, bool prune, Leftovers& leftovers) {
  const auto [origins, stamps, is_reconciled] = std::exchange(results.earlier, {});
  Unchanged unchanged = find_unchanged(entries, origins, stamps.cells(), stamper);
  UpdateCounts counts;
  counts.vanished = std::count(unchanged.file_of.begin(), unchanged.file_of.end(), kNone);
  if (prune && is_reconciled && counts.vanished > 0) {
    // Stored values may have been converted for the sake of the profiles that now go.
    unchanged = {.file_of = Buffer<std::uint32_t>(origins.rows, kNone)};
    counts.vanished = origins.rows;
  } else {
    results.is_reconciled |= is_reconciled;
  }
  counts.unchanged = origins.rows - counts.vanished;
  carry_rejections(results.rejected[results.updated], entries, unchanged);

  for (const Unchanged::File& file : unchanged.files) {
    results.stamps.push_back(file.stamp);
    entries[file.entry].state = Entry::State::unexamined;
    if (file.profiles == 0) {
      leftovers.skipped.add(entries[file.entry].path);
    }
  }
  std::vector<Entry> others;
  for (ProfileId id = 0; id < origins.rows; ++id) {
    const bool is_history = unchanged.file_of[id] == kNone;
    const Origin origin = origin_at(origins, id);
    if (!is_history && origin.member.empty() &&
        (id + 1 == origins.rows || origin_at(origins, id + 1).path != origin.path) &&
        (others.empty() || others.back().path != origin.path)) {
      // The usual case, a file's only profile, takes the place of the file.
      Entry& entry = entries[unchanged.files[unchanged.file_of[id]].entry];
      entry.state = Entry::State::stored;
      entry.result = results.updated;
      entry.stored_id = id;
    } else if (!is_history || !prune) {
      others.push_back(stored_entry(origin, results.updated, id));
      others.back().is_history = is_history;
    }
  }
  std::erase_if(entries,
                [](const Entry& entry) { return entry.state == Entry::State::unexamined; });
  const std::size_t listed = entries.size();
  extend(entries, std::move(others));
  merge_tail(entries, listed);
  return counts;
}

std::uint64_t drop_moved(const Communicator& ranks, std::span<const Part> parts,
                         std::span<const Entry> shard, ProfileOrder& profiles) {
  if (!ranks.any(std::any_of(shard.begin(), shard.end(), std::mem_fn(&Entry::is_history)))) {
    return 0;
  }
  const Buffer<Cell> hash_of = identities(parts);
  Mask is_history;
  for (const Part& part : parts) {
    for (const std::uint32_t entry : part.entry_of) {
      is_history.push_back(shard[entry].is_history ? 1 : 0);
    }
  }
  Column own(Type::natural);
  const std::vector<Remnant> history = remnants_of(parts, shard, profiles);
  for (const Remnant& one : history) {
    own.push(hash_of[one.profile]);
  }
  const std::vector<std::uint64_t> counts = ranks.all_gather(history.size());
  const Column all = ranks.all_gather(std::move(own));

  // Of several with the same bytes, all but the first have moved.
  const CellIndex known(all.cells());
  Mask has_moved(all.count());
  for (std::uint32_t index = 0; index < has_moved.size(); ++index) {
    has_moved[index] = known.first_like(index) != index ? 1 : 0;
  }
  for (Row profile = 0; profile < hash_of.size(); ++profile) {
    if (is_history[profile] == 0 && profiles.keep[profile] != 0 &&
        known.contains(hash_of[profile])) {
      has_moved[known.find(hash_of[profile])] = 1;
    }
  }
  ranks.bitwise_or(has_moved);
  const std::uint64_t offset = std::reduce(counts.begin(), counts.begin() + ranks.rank());
  // One run of a table may equal a run of another by chance, so a table moves only as a whole.
  const auto file_of = [](const Remnant& one) {
    return std::tuple(one.origin.path, one.origin.member, one.origin.modified);
  };
  std::set<std::tuple<std::string_view, std::string_view, std::int64_t>> staying;
  for (std::size_t index = 0; index < history.size(); ++index) {
    if (has_moved[offset + index] == 0) {
      staying.insert(file_of(history[index]));
    }
  }
  std::uint64_t kept = 0;
  for (std::size_t index = 0; index < history.size(); ++index) {
    const Remnant& one = history[index];
    const bool stays = one.has_file || one.origin.format != "csv" ? has_moved[offset + index] == 0
                                                                  : staying.contains(file_of(one));
    kept += profiles.keep[one.profile] = stays ? 1 : 0;
  }
  return ranks.sum(kept);
}

}  // namespace coppice
