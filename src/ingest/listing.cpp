#include "ingest/listing.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "coppice/core/cell_index.hpp"
#include "coppice/parallel/serialize.hpp"
#include "ingest/examiner.hpp"
#include "ingest/patterns.hpp"
#include "parallel/overlap.hpp"

namespace coppice {
namespace {

using State = Entry::State;

/// One thread's calls to the file system.
class Lister {
 public:
  Lister(unsigned threads, bool may_guess) : overlap_(threads) {
    while (examiners_.size() < overlap_.lanes()) {
      examiners_.emplace_back(may_guess);
    }
  }

  /// Also examines the contents of those folders that have at most `most_contents`.
  std::vector<Entry> examine(std::span<Entry> entries, std::size_t most_contents) {
    std::vector<Entry> found;
    std::vector<Entry> contents;
    examine(entries, [&](std::vector<Entry>& more) {
      for (Entry& entry : more) {
        const bool is_next = entry.state == State::unexamined && more.size() <= most_contents;
        (is_next ? contents : found).push_back(std::move(entry));
      }
    });
    found.reserve(found.size() + contents.size());
    examine(contents, [&](std::vector<Entry>& more) {
      std::move(more.begin(), more.end(), std::back_inserter(found));
    });
    return found;
  }

  void hand_over(Leftovers& leftovers) {
    for (Examiner& examiner : examiners_) {
      leftovers.add(std::move(examiner.leftovers));
    }
  }

 private:
  void examine(std::span<Entry> entries, const std::function<void(std::vector<Entry>&)>& take) {
    overlap_.run(
        entries.size(),
        [&](std::size_t item, unsigned lane) {
          examiners_[lane].examine(std::move(entries[item]));
        },
        [&](std::size_t /*item*/, unsigned lane) {
          take(examiners_[lane].found);
          examiners_[lane].found.clear();
        });
  }

  Overlap overlap_;
  std::vector<Examiner> examiners_;  // By lane.
};

/// Rank 0 gets what became of its entries.
std::vector<Entry> examine(const Team& team, std::vector<Entry> entries,
                           std::vector<Lister>& listers) {
  std::vector<std::size_t> cuts;
  for (int rank = 0; rank <= team.ranks.size(); ++rank) {
    cuts.push_back(entries.size() * rank / team.ranks.size());
  }
  entries = scatter(team.ranks, std::move(entries), cuts);

  // Where there are folders enough for all, whoever lists one examines its files too. Otherwise,
  // and for a large folder, rank 0 deals them out in the next round.
  const auto folders = static_cast<std::size_t>(std::count_if(
      entries.begin(), entries.end(), [](const Entry& one) { return one.state == State::folder; }));
  const std::size_t most_contents = folders >= std::size_t{team.threads} * 4 ? 4096 : 0;
  const std::size_t per_batch = folders > 0 ? 8 : Overlap::kEnoughItems;
  const std::size_t turns =
      std::clamp<std::size_t>(entries.size() / team.threads / per_batch, 1, 16);
  const std::size_t batches = std::min(entries.size(), team.threads * turns);
  std::vector<std::vector<Entry>> found(batches);
  team.ranks.together([&] {
    team.for_each(batches, [&](std::size_t batch, unsigned thread) {
      const std::size_t first = entries.size() * batch / batches;
      const std::size_t last = entries.size() * (batch + 1) / batches;
      found[batch] =
          listers[thread].examine(std::span(entries).subspan(first, last - first), most_contents);
    });
  });
  entries = std::vector<Entry>();
  return collect(team.ranks, std::move(found));
}

/// Whether some file that was not examined may have a second name among the others.
bool has_doubtful_guesses(std::span<const Entry> files) {
  Buffer<Cell> inodes;
  bool has_links = false;
  for (const Entry& file : files) {
    if (file.is_guessed()) {
      inodes.push_back({hash_with(0, file.listed_inode)});
    }
    has_links |= file.shared_inode != 0;
  }
  return !inodes.empty() && (has_links || CellIndex(inodes).has_repeats());
}

/// Takes the files that were not examined out of the list, to be examined.
std::vector<Entry> take_guesses(std::vector<Entry>& files) {
  std::vector<Entry> guesses;
  for (Entry& file : files) {
    if (file.is_guessed()) {
      guesses.push_back(
          {.path = std::move(file.path), .state = State::unexamined, .group = file.group});
    }
  }
  std::erase_if(files, std::mem_fn(&Entry::is_guessed));
  return guesses;
}

/// Sorts by path and keeps one entry for each file, be it reached by several paths or names.
void remove_repeats(std::vector<Entry>& entries, Leftovers& leftovers) {
  const auto by_path = [](const Entry& left, const Entry& right) { return left.path < right.path; };
  // Each level of folders is in order, or nearly, so there are few runs to merge.
  std::vector<std::vector<Entry>::iterator> cuts{entries.begin()};
  while (cuts.back() != entries.end()) {
    cuts.push_back(std::is_sorted_until(cuts.back(), entries.end(), by_path));
  }
  const std::size_t runs = cuts.size() - 1;
  for (std::size_t width = 1; width < runs; width *= 2) {
    for (std::size_t run = 0; run + width < runs; run += 2 * width) {
      std::inplace_merge(cuts[run], cuts[run + width], cuts[std::min(run + 2 * width, runs)],
                         by_path);
    }
  }
  // Device numbers differ between the nodes of a cluster, so size and time stand in for them.
  std::map<std::tuple<std::uint64_t, std::uint64_t, std::int64_t>, std::size_t> hard_links;
  std::size_t kept = 0;
  for (Entry& entry : entries) {
    std::size_t first = kept > 0 && entries[kept - 1].path == entry.path ? kept - 1 : kept;
    if (first == kept && entry.shared_inode != 0) {
      first = hard_links.try_emplace({entry.shared_inode, entry.size, entry.modified}, kept)
                  .first->second;
    }
    if (first < kept) {
      leftovers.repeated.add(entry.path);
      entries[first].state = std::max(entries[first].state, entry.state);
      entries[first].reach = std::max(entries[first].reach, entry.reach);
      entries[first].group = std::min(entries[first].group, entry.group);
    } else if (&entries[kept++] != &entry) {
      entries[kept - 1] = std::move(entry);
    }
  }
  entries.resize(kept);
}

}  // namespace

std::vector<Entry> list_inputs(const Team& team, std::span<const Input> inputs, bool needs_status,
                               Leftovers& leftovers) {
  std::vector<Entry> pending;
  team.ranks.on_root([&] { pending = expand_inputs(inputs, leftovers); });

  std::vector<Lister> listers;
  while (listers.size() < team.threads) {
    listers.emplace_back(team.threads, !needs_status && team.ranks.size() == 1);
  }
  std::vector<Entry> files;
  std::set<std::pair<std::string, std::uint32_t>> folders;
  while (team.ranks.any(!pending.empty())) {
    std::vector<Entry> found = examine(team, std::exchange(pending, {}), listers);
    std::size_t kept = 0;
    for (Entry& entry : found) {
      if (entry.state >= State::file) {
        if (&found[kept++] != &entry) {
          found[kept - 1] = std::move(entry);
        }
      } else if (entry.state != State::folder || folders.emplace(entry.path, entry.group).second) {
        pending.push_back(std::move(entry));
      } else {
        leftovers.repeated.add(entry.path);
      }
    }
    found.resize(kept);
    extend(files, std::move(found));
    if (pending.empty() && has_doubtful_guesses(files)) {
      pending = take_guesses(files);
    }
  }
  for (Lister& lister : listers) {
    lister.hand_over(leftovers);
  }
  remove_repeats(files, leftovers);
  return files;
}

std::uint64_t cost_of(const Entry& entry) {
  constexpr std::uint64_t kCostOfOpening = 8192;
  constexpr std::uint64_t kGainOfStoring = 8;
  return (entry.size / entry.sharers + kCostOfOpening) /
         (entry.state == State::stored ? kGainOfStoring : 1);
}

std::vector<Entry> take_shard(const Communicator& ranks, std::vector<Entry> entries) {
  double total = 0;
  for (const Entry& entry : entries) {
    total += static_cast<double>(cost_of(entry));
  }
  std::vector<std::size_t> cuts{0};
  double dealt = 0;
  bool is_whole_file = false;  // Whether the latest path has an entry for all its members.
  for (std::size_t next = 0; std::ssize(cuts) < ranks.size(); cuts.push_back(next)) {
    const double boundary = total * static_cast<double>(cuts.size()) / ranks.size();
    for (; next < entries.size(); ++next) {
      const Entry& entry = entries[next];
      const bool has_new_path = next == 0 || entry.path != entries[next - 1].path;
      const auto cost = static_cast<double>(cost_of(entry));
      if (dealt + cost / 2 > boundary &&
          (has_new_path || (!is_whole_file && entry.member != entries[next - 1].member))) {
        break;
      }
      is_whole_file = has_new_path ? entry.member.empty() : is_whole_file;
      dealt += cost;
    }
  }
  cuts.push_back(entries.size());
  return scatter(ranks, std::move(entries), cuts);
}

}  // namespace coppice
