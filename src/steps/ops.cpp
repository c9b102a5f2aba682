// The table of ops. Each is defined in the file of its name in `ops/`.

#include "steps/ops.hpp"

namespace coppice {

Op filter_op();
Op set_metadata_op();
Op attach_metadata_op();
Op attach_ncu_op();
Op query_op();
Op filter_nodes_op();
Op intersect_op();
Op rename_nodes_op();
Op reroot_op();
Op flatten_op();
Op hot_path_op();
Op derive_op();
Op select_op();
Op inclusive_op();
Op exclusive_op();
Op reduce_ranks_op();
Op stats_op();
Op group_op();
Op join_op();
Op pivot_op();
Op histogram_op();
Op outliers_op();
Op correlate_op();
Op compare_op();
Op explain_op();
Op scaling_op();
Op model_op();
Op cluster_op();
Op portability_op();
Op diagnose_op();
Op changepoints_op();
Op roofline_op();

std::vector<Op> built_in_ops() {
  // clang-format off
  return {
      filter_op(),
      set_metadata_op(),
      attach_metadata_op(),
      attach_ncu_op(),
      query_op(),
      filter_nodes_op(),
      intersect_op(),
      rename_nodes_op(),
      reroot_op(),
      flatten_op(),
      hot_path_op(),
      derive_op(),
      select_op(),
      inclusive_op(),
      exclusive_op(),
      reduce_ranks_op(),
      stats_op(),
      group_op(),
      join_op(),
      pivot_op(),
      histogram_op(),
      outliers_op(),
      correlate_op(),
      compare_op(),
      explain_op(),
      scaling_op(),
      model_op(),
      cluster_op(),
      portability_op(),
      diagnose_op(),
      changepoints_op(),
      roofline_op(),
  };
  // clang-format on
}

}  // namespace coppice
