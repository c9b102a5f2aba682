#pragma once

#include <optional>

#include "coppice/formats/export.hpp"
#include "coppice/stats/statistic.hpp"
#include "coppice/steps/workspace.hpp"

namespace coppice {

struct ExportChoice {
  std::vector<std::string> metrics;  ///< If empty, all; or the main one, for one tree.
  std::string profile;  ///< If not empty, the path of the only one to keep, or the end of it.
  Statistic statistic;  ///< Over the profiles, for one tree.
  /// Without it, the mean; a format that holds ranks then keeps them.
  std::optional<Combine> over_ranks;
  std::vector<std::string> parameters;
};

/// Collective. Gives rank 0 what the exporter is to write.
Export prepare_export(Workspace& workspace, const Exporter& exporter, const ExportChoice& choice);

}  // namespace coppice
