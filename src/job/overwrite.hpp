#pragma once

#include <string>

#include "coppice/model/ensemble.hpp"
#include "coppice/parallel/communicator.hpp"

namespace coppice {

/// Collective. Throws OutputError if the result at `output`, if there is one, holds a profile that
/// is neither among the hashes read, a distributed column, nor still in its file.
void refuse_to_lose_profiles(const Communicator& ranks, const std::string& output,
                             const Column& hashes_read);

}  // namespace coppice
