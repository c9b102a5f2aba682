#pragma once

#include <mpi.h>

#include <cstddef>

#include "coppice/parallel/communicator.hpp"

namespace coppice {

/// Collective. Works on a duplicate of `communicator`, so coppice's messages never meet the
/// caller's. MPI counts are `int`, so longer messages travel in pieces of `piece_size` bytes.
Communicator make_communicator(MPI_Comm communicator, std::size_t piece_size = 1U << 30U);

}  // namespace coppice
