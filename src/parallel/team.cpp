#include "coppice/parallel/team.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "coppice/core/hash.hpp"
#include "coppice/core/text.hpp"

namespace coppice {
namespace {

/// The cores that this rank may use, divided among the ranks that may use the same ones.
unsigned share_of_cores(const Communicator& ranks) {
  struct {
    cpu_set_t cores;
    std::array<char, 256> host;
  } place{};
  const bool is_known = ::sched_getaffinity(0, sizeof place.cores, &place.cores) == 0;
  ::gethostname(place.host.data(), place.host.size() - 1);
  const std::uint64_t own = hash_bytes({reinterpret_cast<const char*>(&place), sizeof place});
  const std::vector<std::uint64_t> all = ranks.all_gather(own);

  std::uint64_t cores = is_known ? CPU_COUNT(&place.cores) : std::thread::hardware_concurrency();
  cores /= std::count(all.begin(), all.end(), own);
  // Slurm does not bind tasks to their cores on every cluster.
  if (const char* granted = std::getenv("SLURM_CPUS_PER_TASK")) {
    cores = std::min(cores, parse_natural(granted).value_or(cores));
  }
  return static_cast<unsigned>(std::max<std::uint64_t>(cores, 1));
}

void on_threads(unsigned threads, std::size_t count, const Task& task) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t failed_item = count;
  std::exception_ptr failure;
  const auto work = [&](unsigned worker) {
    for (std::size_t item = next++; item < count; item = next++) {
      try {
        task(item, worker);
      } catch (...) {
        next = count;
        const std::lock_guard lock(mutex);
        if (item < failed_item) {
          failed_item = item;
          failure = std::current_exception();
        }
      }
    }
  };
  {
    std::vector<std::jthread> others;
    for (unsigned worker = 1; worker < std::min<std::size_t>(threads, count); ++worker) {
      others.emplace_back(work, worker);
    }
    work(0);
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace

Team::Team(Communicator communicator, unsigned thread_count)
    : ranks(std::move(communicator)),
      threads(thread_count > 0 ? thread_count : share_of_cores(ranks)),
      for_each([count = threads](std::size_t items, const Task& task) {
        on_threads(count, items, task);
      }) {}

}  // namespace coppice
