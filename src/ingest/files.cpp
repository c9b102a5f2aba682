#include "ingest/files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <memory>

#include "coppice/core/error.hpp"
#include "coppice/io/file.hpp"
#include "coppice/store/result_file.hpp"
#include "ingest/listing.hpp"

namespace coppice {
namespace {

constexpr std::uint64_t kMaxFileSize = std::uint64_t{16} << 30U;

std::string why_unrecognised(std::string_view head) {
  if (head.empty()) {
    return "the file is empty: the run was killed, or is still writing; read it again later, or "
           "remove it";
  }
  if (is_hdf5(head)) {
    return "it is an HDF5 file with the name of a profile; if it is a result, rename it";
  }
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
    return "it is saved as UTF-16; save it as UTF-8";
  }
  return "it does not start like a profile in any format that coppice reads; restore or remove it";
}

/// One thread's reading.
class Worker {
 public:
  /// `share` is the cost that this worker can expect to get through.
  Worker(const ReadOptions& options, std::uint64_t share) : share_(share) {
    for (const Format& format : formats()) {
      readers_.push_back(format.make_reader(builder_, options));
    }
  }

  void read(const Entry& entry, std::size_t index) {
    try {
      parse(entry);
    } catch (const InputError& error) {
      builder_.roll_back(entry_of_.size());
      leftovers.rejected.push_back({entry.path, error.line(), error.what()});
    }
    entry_of_.resize(builder_.profiles(), static_cast<std::uint32_t>(index));
    make_room(cost_of(entry));
  }

  Part take() { return {std::move(builder_).take(), std::move(entry_of_)}; }

  Leftovers leftovers;

 private:
  void parse(const Entry& entry) {
    file_.open(entry.path);
    const std::string_view head = file_.read(std::min<std::uint64_t>(entry.size, kHeadSize));
    for (std::size_t index = 0; index < readers_.size(); ++index) {
      if (!formats()[index].recognises(head)) {
        continue;
      }
      if (entry.size > kMaxFileSize) {
        throw InputError(fmt::format("it is larger than the limit of {} GiB", kMaxFileSize >> 30U));
      }
      readers_[index]->read(file_.read(entry.size), {.path = entry.path,
                                                     .modified = entry.modified,
                                                     .size = entry.size,
                                                     .format = formats()[index].name});
      return;
    }
    if (entry.reach == Reach::named || has_profile_extension(entry.path)) {
      throw InputError(why_unrecognised(head));
    }
    leftovers.skipped.add(entry.path);
  }

  /// Judges the whole by its first part, so that columns need not grow by being copied.
  void make_room(std::uint64_t cost) {
    constexpr std::uint64_t kSampled = 32;
    const bool had_sample = done_ * kSampled >= share_;
    done_ += cost;
    if (!had_sample && done_ * kSampled >= share_) {
      builder_.expect_growth(1.5 * static_cast<double>(share_) / static_cast<double>(done_));
    }
  }

  EnsembleBuilder builder_;
  std::vector<std::unique_ptr<Reader>> readers_;
  FileReader file_;
  std::vector<std::uint32_t> entry_of_;
  std::uint64_t share_;
  std::uint64_t done_ = 0;
};

}  // namespace

std::vector<Part> read_files(const Team& team, std::span<const Entry> shard,
                             const IngestOptions& options, Leftovers& leftovers) {
  const auto cost_here = [](const Entry& entry) {
    return entry.state == Entry::State::file ? cost_of(entry) : 0;
  };
  std::uint64_t total = 0;
  for (const Entry& entry : shard) {
    total += cost_here(entry);
  }
  // Neighbours resemble each other, which readers exploit; so a thread takes several at a time.
  const std::uint64_t batch_cost = std::min<std::uint64_t>(total / team.threads / 16, 2U << 20U);
  std::vector<std::size_t> cuts{0};
  for (std::uint64_t index = 0, cost = 0; index < shard.size(); ++index) {
    cost += cost_here(shard[index]);
    if (cost > batch_cost || index + 1 == shard.size()) {
      cuts.push_back(index + 1);
      cost = 0;
    }
  }

  std::vector<std::unique_ptr<Worker>> workers(team.threads);
  std::atomic<std::uint64_t> done = 0;
  std::atomic<bool> has_failed = false;
  team.for_each(cuts.size() - 1, [&](std::size_t batch, unsigned thread) {
    if (has_failed) {
      return;
    }
    std::unique_ptr<Worker>& worker = workers[thread];
    if (!worker) {
      worker = std::make_unique<Worker>(options.read, total / team.threads);
    }
    std::uint64_t cost = 0;
    for (std::size_t index = cuts[batch]; index < cuts[batch + 1]; ++index) {
      if (shard[index].state == Entry::State::file) {
        worker->read(shard[index], index);
        cost += cost_of(shard[index]);
      }
    }
    done += cost;
    if (options.on_error == OnError::fail && !worker->leftovers.rejected.empty()) {
      has_failed = true;
    }
    if (thread == 0 && team.ranks.is_root() && options.progress && total > 0) {
      options.progress(static_cast<double>(done) / static_cast<double>(total));
    }
  });

  if (team.ranks.is_root() && options.progress) {
    options.progress(1);
  }

  std::vector<Part> parts;
  for (std::unique_ptr<Worker>& worker : workers) {
    if (worker) {
      leftovers.add(std::move(worker->leftovers));
      parts.push_back(worker->take());
    }
  }
  return parts;
}

}  // namespace coppice
