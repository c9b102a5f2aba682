#include "coppice/parallel/team.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <thread>

#include "coppice/core/hash.hpp"
#include "coppice/core/text.hpp"
#include "parallel/thread_pool.hpp"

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

}  // namespace

Team::Team(Communicator communicator, unsigned thread_count)
    : ranks(std::move(communicator)),
      threads(thread_count > 0 ? thread_count : share_of_cores(ranks)),
      for_each([pool = std::make_shared<ThreadPool>(threads)](std::size_t items, const Task& task) {
        pool->run(items, task);
      }) {}

}  // namespace coppice
