#pragma once

#include "coppice/core/for_each.hpp"
#include "coppice/parallel/communicator.hpp"

namespace coppice {

/// The ranks of a run, and the threads of this one.
struct Team {
  /// With 0 threads, takes this rank's share of the cores, which is collective.
  explicit Team(Communicator communicator = {}, unsigned thread_count = 0);

  Communicator ranks;
  unsigned threads;
  /// Deals items to the threads as they become free; the caller is worker 0. If tasks throw, the
  /// exception of the lowest item is rethrown. Tasks must not communicate.
  ForEach for_each;
};

}  // namespace coppice
