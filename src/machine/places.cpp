#include "machine/places.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "coppice/core/error.hpp"
#include "coppice/core/hash.hpp"
#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"
#include "machine/kernels.hpp"

namespace coppice {
namespace {

/// What Linux says of a processor; empty if nothing.
std::string fact_of(int processor, const std::string& name) {
  std::string word;
  std::ifstream(fmt::format("/sys/devices/system/cpu/cpu{}/{}", processor, name)) >> word;
  return word;
}

/// The processors in a list such as 0-3,8.
std::set<int> listed(const std::string& list) {
  std::set<int> processors;
  std::istringstream ranges(list);
  for (int first = 0, last = 0; ranges >> first; ranges.ignore()) {
    if (last = first; ranges.peek() == '-') {
      ranges.ignore() >> last;
    }
    for (; first <= last; ++first) {
      processors.insert(first);
    }
  }
  return processors;
}

/// 0 for the first hardware thread of a core, 1 for the second, and so on.
std::ptrdiff_t place_in_core(int processor) {
  const std::set<int> siblings = listed(fact_of(processor, "topology/thread_siblings_list"));
  return std::distance(siblings.begin(), siblings.lower_bound(processor));
}

std::vector<int> allowed_processors() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    throw Error("cannot tell which cores this process may use: " + system_reason());
  }
  std::multimap<std::ptrdiff_t, int> by_place;
  for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
    if (CPU_ISSET(processor, &allowed)) {
      by_place.emplace(place_in_core(processor), processor);
    }
  }
  std::vector<int> processors;
  processors.reserve(by_place.size());
  for (const auto& [place, processor] : by_place) {
    processors.push_back(processor);
  }
  return processors;
}

/// A thread's part of each data cache, which it shares with those on the `busy` processors.
std::vector<std::size_t> cache_shares(int processor, const std::multiset<int>& busy) {
  std::vector<std::size_t> shares;
  for (int index = 0;; ++index) {
    const auto fact = [&](const char* name) {
      return fact_of(processor, fmt::format("cache/index{}/{}", index, name));
    };
    if (fact("type") == "Instruction") {
      continue;
    }
    const std::size_t bytes = std::strtoull(fact("size").c_str(), nullptr, 10) * 1024;
    if (bytes == 0 || parse_natural(fact("level")) != shares.size() + 1) {
      return shares;
    }
    std::size_t users = 0;
    for (const int other : listed(fact("shared_cpu_list"))) {
      users += busy.count(other);
    }
    shares.push_back(bytes / std::max<std::size_t>(users, 1));
  }
}

std::vector<std::size_t> block_bytes(const std::vector<std::size_t>& shares, std::size_t levels,
                                     std::size_t threads_on_host) {
  constexpr std::size_t kLeastOnHost = std::size_t{1} << 30U;
  std::vector<std::size_t> sizes;
  for (std::size_t level = 0; level < levels; ++level) {
    // A last level that is hardly larger than the one before holds only what that one evicts.
    const std::size_t nearer = level == 0 ? 0 : shares[level - 1];
    sizes.push_back(level == 0 ? shares[0] / 2 : std::min(8 * nearer, nearer + shares[level] / 2));
  }
  sizes.push_back(std::max(kLeastOnHost / threads_on_host, shares.empty() ? 0 : 8 * shares.back()));
  for (std::size_t& size : sizes) {
    size = std::max(size / kBlockUnit * kBlockUnit, kBlockUnit);
  }
  return sizes;
}

void warn_of_misfit(const std::multiset<int>& busy, std::size_t cache_levels) {
  std::size_t cores = 0;
  for (int processor = 0; processor < ::sysconf(_SC_NPROCESSORS_ONLN); ++processor) {
    cores += place_in_core(processor) == 0 ? 1 : 0;
  }
  const std::size_t used = std::set(busy.begin(), busy.end()).size();
  if (used < busy.size()) {
    log_warning(fmt::format("{} take turns on {}, so the figures may be low",
                            counted(busy.size(), "thread"), counted(used, "processor")));
  }
  if (used < cores) {
    log_warning(fmt::format("the figures will be those of {} of this host's {}", used,
                            counted(cores, "core")));
  }
  if (cache_levels == 0) {
    log_warning("the system does not tell the sizes of its caches, so only memory is measured");
  }
}

}  // namespace

Places find_places(const Team& team) {
  const Communicator& ranks = team.ranks;
  std::vector<int> allowed;
  ranks.together([&] { allowed = allowed_processors(); });
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  const std::uint64_t host = hash_bytes(name.data());
  std::uint64_t domain = host;
  for (const int processor : allowed) {
    domain = hash_with(domain, processor);
  }
  const std::vector<std::uint64_t> hosts = ranks.all_gather(host);
  const std::vector<std::uint64_t> domains = ranks.all_gather(domain);

  Places places{.hosts = std::set(hosts.begin(), hosts.end()).size(),
                .threads = ranks.sum(team.threads)};
  const std::size_t first =
      std::count(domains.begin(), domains.begin() + ranks.rank(), domain) * team.threads;
  Table own{.rows = team.threads};
  Buffer<Cell> processors;
  for (std::size_t thread = 0; thread < team.threads; ++thread) {
    places.processors.push_back(allowed[(first + thread) % allowed.size()]);
    processors.push_back(Cell::of_integer(places.processors.back()));
  }
  own.add({.name = "host"}, Column(Type::natural, Buffer<Cell>(team.threads, Cell{host})));
  own.add({.name = "processor"}, Column(Type::integer, std::move(processors)));
  const Table all = ranks.all_gather(std::move(own));
  std::multiset<int> busy;
  for (std::size_t row = 0; row < all.rows; ++row) {
    if (all.at("host").cells()[row].bits == host) {
      busy.insert(static_cast<int>(all.at("processor").cells()[row].integer()));
    }
  }

  std::vector<std::vector<std::size_t>> shares;
  std::uint64_t levels = -1;
  for (const int processor : places.processors) {
    levels =
        std::min<std::uint64_t>(levels, shares.emplace_back(cache_shares(processor, busy)).size());
  }
  levels = std::ranges::min(ranks.all_gather(levels));
  for (std::size_t level = 0; level <= levels; ++level) {
    places.levels.push_back(level < levels ? fmt::format("L{}", level + 1) : "DRAM");
  }
  for (const std::vector<std::size_t>& of_thread : shares) {
    places.block_bytes.push_back(block_bytes(of_thread, levels, busy.size()));
  }
  if (ranks.is_root()) {
    warn_of_misfit(busy, levels);
  }
  return places;
}

void pin_thread(int processor) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(processor, &only);
  ::sched_setaffinity(0, sizeof only, &only);
}

}  // namespace coppice
