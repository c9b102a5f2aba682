#include "ingest/files.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <memory>
#include <set>

#include "coppice/parallel/serialize.hpp"
#include "ingest/listing.hpp"
#include "ingest/worker.hpp"
#include "parallel/overlap.hpp"

namespace coppice {
namespace {

/// A container above this size is shared among the threads; a smaller one is one thread's.
constexpr std::uint64_t kLargestUnshared = std::uint64_t{64} << 10U;
constexpr std::uint64_t kLargestBatch = std::uint64_t{4} << 20U;

/// When a file is read.
enum class Turn : std::uint8_t {
  in_batch,
  alone,  ///< After the batches: its size was guessed, and its batch has proved far too large.
  shared
};

bool is_whole_file(const Entry& entry) {
  return entry.state == Entry::State::file && entry.member.empty();
}

/// Reads one rank's files.
class Crew {
 public:
  Crew(const Team& team, std::span<Entry> shard, const IngestOptions& options)
      : team_(team),
        shard_(shard),
        options_(options),
        turns_(shard.size(), Turn::in_batch),
        workers_(team.threads) {
    while (openers_.size() < team.threads) {
      Opener& opener = openers_.emplace_back(Opener{Overlap(team.threads)});
      opener.files.resize(opener.overlap.lanes());
    }
    for (const Entry& entry : shard) {
      total_ += entry.state == Entry::State::file ? cost_of(entry) : 0;
    }
  }

  void read_files() {
    // Neighbours resemble each other, which readers exploit; so a thread takes several at a time.
    const std::uint64_t share = total_ / team_.threads;
    const std::uint64_t least = std::min(share, Overlap::kEnoughItems * cost_of({.size = 8192}));
    const std::uint64_t batch_cost = std::clamp(share / 16, least, kLargestBatch);
    std::vector<std::uint32_t> cuts{0};
    std::uint64_t cost = 0;
    for (std::uint32_t index = 0; index < shard_.size(); ++index) {
      cost += is_whole_file(shard_[index]) ? cost_of(shard_[index]) : 0;
      if (cost > batch_cost || index + 1 == shard_.size()) {
        cuts.push_back(index + 1);
        cost = 0;
      }
    }
    team_.for_each(cuts.size() - 1, [&](std::size_t batch, unsigned thread) {
      if (!must_stop_) {
        read_batch(cuts[batch], cuts[batch + 1], thread);
      }
    });
    std::vector<std::uint32_t> put_off;
    for (std::uint32_t index = 0; index < shard_.size(); ++index) {
      if (turns_[index] == Turn::alone) {
        put_off.push_back(index);
      }
    }
    team_.for_each(must_stop_ ? 0 : put_off.size(), [&](std::size_t item, unsigned thread) {
      read_batch(put_off[item], put_off[item] + 1, thread);
    });
    openers_.clear();
  }

  void read_shared_containers() {
    std::deque<SharedContainer> containers;
    for (std::uint32_t first = 0, last = 1; first < shard_.size(); first = last++) {
      const bool is_member =
          shard_[first].state == Entry::State::file && !shard_[first].member.empty();
      while (is_member && last < shard_.size() && shard_[last].path == shard_[first].path) {
        ++last;
      }
      if (is_member || turns_[first] == Turn::shared) {
        containers.emplace_back(shard_, first, last, options_.read);
      }
    }
    // Each container gets one thread first; threads that come free then join in.
    const std::size_t count = containers.size();
    team_.for_each(must_stop_ ? 0 : count * team_.threads, [&](std::size_t item, unsigned thread) {
      SharedContainer& container = containers[item % count];
      worker(thread).read(container, shard_);
      report(thread, item < count ? cost_of(shard_[container.first]) : 0);
    });
    for (const SharedContainer& container : containers) {
      settle(container, worker(0));
    }
  }

  std::vector<Part> finish(std::vector<Rejection>& damaged, Leftovers& leftovers) {
    if (team_.ranks.is_root() && options_.progress) {
      options_.progress(1);
    }
    std::vector<Part> parts;
    for (std::unique_ptr<Worker>& worker : workers_) {
      if (worker) {
        extend(damaged, std::move(worker->damaged));
        leftovers.add(std::move(worker->leftovers));
        parts.push_back(worker->take());
      }
    }
    return parts;
  }

 private:
  struct Opener {
    Overlap overlap;
    std::vector<OpenFile> files;  // By lane.
  };

  Worker& worker(unsigned thread) {
    if (!workers_[thread]) {
      workers_[thread] = std::make_unique<Worker>(options_.read, total_ / team_.threads);
    }
    return *workers_[thread];
  }

  void read_batch(std::uint32_t first, std::uint32_t last, unsigned thread) {
    std::vector<std::uint32_t> files;
    for (std::uint32_t index = first; index < last; ++index) {
      if (is_whole_file(shard_[index])) {
        files.push_back(index);
      }
    }
    Worker& own = worker(thread);
    Opener& opener = openers_[thread];
    std::uint64_t cost = 0;
    opener.overlap.run(
        files.size(),
        [&](std::size_t item, unsigned lane) { opener.files[lane].open(shard_[files[item]]); },
        [&](std::size_t item, unsigned lane) {
          const bool is_large = shard_[files[item]].size > kHeadSize;
          if (is_large && cost > kLargestBatch) {
            turns_[files[item]] = Turn::alone;
          } else {
            cost += read_file(files[item], opener.files[lane], own);
          }
          if (lane > 0 && is_large) {
            opener.files[lane] = {};  // One large buffer is enough.
          }
        });
    if (options_.on_error == OnError::fail && !own.leftovers.rejected.empty()) {
      must_stop_ = true;
    }
    report(thread, cost);
  }

  /// Returns the cost of what it has read.
  std::uint64_t read_file(std::uint32_t index, OpenFile& file, Worker& own) {
    const Entry& entry = shard_[index];
    if (!own.read(entry, index, file)) {
      if (entry.size > kLargestUnshared) {
        turns_[index] = Turn::shared;
        return 0;
      }
      SharedContainer container(shard_, index, index + 1, options_.read);
      own.read(container, shard_);
      settle(container, own);
    }
    own.note_cost(cost_of(entry));
    return cost_of(entry);
  }

  void settle(const SharedContainer& container, Worker& reporter) {
    if (!container.failure.empty()) {
      reporter.damaged.push_back({shard_[container.first].path, 0, container.failure});
    }
  }

  void report(unsigned thread, std::uint64_t cost) {
    done_ += cost;
    if (thread == 0 && team_.ranks.is_root() && options_.progress && total_ > 0) {
      options_.progress(std::min(static_cast<double>(done_) / static_cast<double>(total_), 1.0));
    }
  }

  const Team& team_;
  std::span<Entry> shard_;
  const IngestOptions& options_;
  std::vector<Turn> turns_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<Opener> openers_;
  std::uint64_t total_ = 0;
  std::atomic<std::uint64_t> done_ = 0;
  std::atomic<bool> must_stop_ = false;
};

}  // namespace

std::vector<Part> read_files(const Team& team, std::span<Entry> shard, const IngestOptions& options,
                             Mask& has_failed, Leftovers& leftovers) {
  std::vector<Part> parts;
  std::vector<Rejection> damaged;
  team.ranks.together([&] {
    Crew crew(team, shard, options);
    crew.read_files();
    crew.read_shared_containers();
    parts = crew.finish(damaged, leftovers);
  });

  // A checksum may cover all members, so a damaged container gives none, on any rank.
  all_reduce(team.ranks, damaged, extend<Rejection>);
  std::set<std::string_view> paths;
  for (const Rejection& rejection : damaged) {
    paths.insert(rejection.path);
  }
  const auto is_damaged = [&](std::string_view path) { return paths.contains(path); };
  std::erase_if(leftovers.rejected,
                [&](const Rejection& one) { return is_member_of(one.path, is_damaged); });
  has_failed.assign(shard.size(), 0);
  std::set<std::string_view> own;
  for (std::size_t index = 0; index < shard.size(); ++index) {
    if (shard[index].state == Entry::State::file && is_damaged(shard[index].path)) {
      has_failed[index] = 1;
      own.insert(shard[index].path);
    }
  }
  std::copy_if(damaged.begin(), damaged.end(), std::back_inserter(leftovers.rejected),
               [&](const Rejection& one) { return own.contains(one.path); });
  return parts;
}

}  // namespace coppice
