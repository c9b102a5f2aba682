#pragma once

#include "steps/portability/study.hpp"

namespace coppice {

/// The results in the CSV file that the option `file` names: one in each row or, if the table is
/// wide, in each cell.
struct ResultsFile {
  /// Throws UsageError with the file and the line.
  explicit ResultsFile(const Options& options);

  Records records;
  std::vector<double> merits;  ///< NaN where there is none.
  std::vector<double> dates;   ///< Empty without the option `date`.
};

}  // namespace coppice
