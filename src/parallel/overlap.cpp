#include "parallel/overlap.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

namespace coppice {
namespace {

/// How often this thread has had to wait. Unlike a clock, this does not count a busy processor.
std::uint64_t waits() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return static_cast<std::uint64_t>(usage.ru_nvcsw);
}

}  // namespace

/// Fetches one item at a time.
class Overlap::Helper {
 public:
  explicit Helper(unsigned lane) : thread_([this, lane] { serve(lane); }) {}
  ~Helper() { change_to(State::closed); }

  void start(const Task& fetch, std::size_t item) {
    fetch_ = &fetch;
    item_ = item;
    failure_ = nullptr;
    change_to(State::fetching);
  }

  void wait() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return state_ == State::idle; });
  }

  /// Waits for the item; tells whether its fetch had to wait.
  bool finish() {
    wait();
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    return has_waited_;
  }

 private:
  enum class State : std::uint8_t { idle, fetching, closed };

  void change_to(State state) {
    {
      const std::lock_guard lock(mutex_);
      state_ = state;
    }
    changed_.notify_one();
  }

  bool has_work() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return state_ != State::idle; });
    return state_ == State::fetching;
  }

  void serve(unsigned lane) {
    while (has_work()) {
      const std::uint64_t before = waits();
      try {
        (*fetch_)(item_, lane);
      } catch (...) {
        failure_ = std::current_exception();
      }
      has_waited_ = waits() > before;
      change_to(State::idle);
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  State state_ = State::idle;
  const Task* fetch_ = nullptr;
  std::size_t item_ = 0;
  bool has_waited_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;  // Last, so that it starts after the others exist, and ends before them.
};

Overlap::Overlap(Overlap&&) noexcept = default;
Overlap::~Overlap() = default;

Overlap::Overlap(unsigned threads) {
  constexpr rlim_t kMostOfRank = 256;
  constexpr rlim_t kMostOfThread = 64;
  // A lane has a file and its folder open, and MPI needs most descriptors for itself. It also takes
  // up to 72 MiB of address space, for its stack and an arena of malloc.
  rlimit open_files{};
  rlimit address_space{};
  ::getrlimit(RLIMIT_NOFILE, &open_files);
  ::getrlimit(RLIMIT_AS, &address_space);
  const rlim_t of_rank =
      std::min({kMostOfRank, open_files.rlim_cur / 8, address_space.rlim_cur >> 30U});
  lanes_ = static_cast<unsigned>(std::clamp<rlim_t>(of_rank / threads, 1, kMostOfThread));
}

void Overlap::run(std::size_t count, const Task& fetch, const Task& use) {
  constexpr std::size_t kLongestStretch = 32;
  std::size_t item = 0;
  for (std::size_t stretch = 2; item < count; stretch = std::min(2 * stretch, kLongestStretch)) {
    hire(is_slow_ ? count - item : 0);
    if (is_slow_ && helpers_.size() > 1) {
      run_ahead(item, count, fetch, use);
      return;
    }
    const std::uint64_t before = waits();
    const std::size_t items = std::min(stretch, count - item);
    for (const std::size_t end = item + items; item < end; ++item) {
      fetch(item, 0);
      use(item, 0);
    }
    is_slow_ = 2 * (waits() - before) > items;
  }
}

void Overlap::hire(std::size_t helpers) {
  try {
    while (lanes_ > 1 && helpers_.size() < std::min<std::size_t>(helpers, lanes_)) {
      helpers_.push_back(std::make_unique<Helper>(helpers_.size()));
    }
  } catch (const std::system_error&) {
    lanes_ = std::max<unsigned>(helpers_.size(), 1);  // The system allows no more threads.
  }
}

void Overlap::run_ahead(std::size_t first, std::size_t count, const Task& fetch, const Task& use) {
  const std::size_t width = std::min(helpers_.size(), count - first);
  for (std::size_t lane = 0; lane < width; ++lane) {
    helpers_[lane]->start(fetch, first + lane);
  }
  std::size_t slow = 0;
  try {
    for (std::size_t item = first; item < count; ++item) {
      const auto lane = static_cast<unsigned>((item - first) % width);
      slow += helpers_[lane]->finish() ? 1 : 0;
      use(item, lane);
      if (item + width < count) {
        helpers_[lane]->start(fetch, item + width);
      }
    }
  } catch (...) {
    for (const std::unique_ptr<Helper>& helper : helpers_) {
      helper->wait();
    }
    throw;
  }
  is_slow_ = 4 * slow > count - first;
}

}  // namespace coppice
