// The table of ops. Each is defined in the file of its name in `ops/`.

#include "steps/ops.hpp"

namespace coppice {

Op stats_op();

std::vector<Op> built_in_ops() {
  return {
      stats_op(),
  };
}

}  // namespace coppice
