#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "coppice/core/for_each.hpp"

namespace coppice {

/// Runs a ForEach on the caller and on helpers that wait between calls. The caller does not wait
/// for a helper that has taken no item, so a busy machine does not delay short work.
class ThreadPool {
 public:
  explicit ThreadPool(unsigned threads) : threads_(threads) {}
  ~ThreadPool();

  /// A call from within a task runs in turn.
  void run(std::size_t count, const Task& task);

 private:
  void hire(std::size_t helpers);
  void serve(unsigned worker);
  void work(unsigned worker);

  unsigned threads_;
  std::atomic<bool> is_running_ = false;
  std::atomic<std::size_t> next_ = 0;

  std::mutex mutex_;  // Guards what follows.
  std::condition_variable has_work_;
  std::condition_variable is_idle_;
  const Task* task_ = nullptr;
  std::size_t count_ = 0;
  unsigned busy_helpers_ = 0;
  bool is_closed_ = false;
  std::size_t failed_item_ = 0;
  std::exception_ptr failure_;

  std::vector<std::jthread> helpers_;
};

}  // namespace coppice
