#include "parallel/thread_pool.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

namespace coppice {

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }
  has_work_.notify_all();
}

void ThreadPool::run(std::size_t count, const Task& task) {
  if (threads_ < 2 || count < 2 || is_running_.exchange(true)) {
    in_turn(count, task);
    return;
  }
  hire(std::min<std::size_t>(threads_, count) - 1);
  std::unique_lock lock(mutex_);
  task_ = &task;
  count_ = failed_item_ = count;
  next_ = 0;
  lock.unlock();
  has_work_.notify_all();
  work(0);
  lock.lock();
  is_idle_.wait(lock, [&] { return busy_helpers_ == 0; });
  task_ = nullptr;
  is_running_ = false;
  if (failure_) {
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

void ThreadPool::hire(std::size_t helpers) {
  try {
    while (helpers_.size() < helpers) {
      helpers_.emplace_back([this, worker = helpers_.size() + 1] { serve(worker); });
    }
  } catch (const std::system_error&) {
    return;  // The system allows no more threads; those there are do the work.
  }
}

void ThreadPool::serve(unsigned worker) {
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [&] { return is_closed_ || (task_ != nullptr && next_ < count_); });
    if (is_closed_) {
      return;
    }
    ++busy_helpers_;
    lock.unlock();
    work(worker);
    lock.lock();
    if (--busy_helpers_ == 0) {
      is_idle_.notify_one();
    }
  }
}

void ThreadPool::work(unsigned worker) {
  for (std::size_t item = next_++; item < count_; item = next_++) {
    try {
      (*task_)(item, worker);
    } catch (...) {
      next_ = count_;
      const std::lock_guard lock(mutex_);
      if (item < failed_item_) {
        failed_item_ = item;
        failure_ = std::current_exception();
      }
    }
  }
}

}  // namespace coppice
