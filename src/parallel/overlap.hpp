#pragma once

#include <memory>
#include <vector>

#include "coppice/core/for_each.hpp"

namespace coppice {

/// Hides one thread's waits for a file system. While calls return at once it makes them in turn;
/// when it finds the thread being put to sleep by them, many helper threads make them ahead.
class Overlap {
 public:
  /// A run of fewer items ends before the helpers have paid off.
  static constexpr std::size_t kEnoughItems = 128;

  /// The `threads` of a rank share a limit on helpers, each of which keeps a file open.
  explicit Overlap(unsigned threads);
  Overlap(Overlap&&) noexcept;
  ~Overlap();

  unsigned lanes() const { return lanes_; }

  /// For each item calls `fetch`, perhaps on a helper, and then `use`, in order and on this thread.
  /// Both get the same lane, which no other item has in between.
  void run(std::size_t count, const Task& fetch, const Task& use);

 private:
  class Helper;

  void hire(std::size_t helpers);
  void run_ahead(std::size_t first, std::size_t count, const Task& fetch, const Task& use);

  unsigned lanes_;
  bool is_slow_ = false;
  std::vector<std::unique_ptr<Helper>> helpers_;
};

}  // namespace coppice
