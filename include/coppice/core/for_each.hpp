#pragma once

#include <cstddef>
#include <functional>

namespace coppice {

/// Does item `item` of some work. `worker` names the thread: no two calls share one at a time.
using Task = std::function<void(std::size_t item, unsigned worker)>;

/// Calls a task for each of `count` items, perhaps on several threads, and waits for them all.
using ForEach = std::function<void(std::size_t count, const Task& task)>;

/// The ForEach of a single thread.
inline void in_turn(std::size_t count, const Task& task) {
  for (std::size_t item = 0; item < count; ++item) {
    task(item, 0);
  }
}

}  // namespace coppice
