#pragma once

#include <map>
#include <string>
#include <string_view>

#include "coppice/job/plan.hpp"

namespace coppice {

/// What each `${name}` in a job stands for.
using Variables = std::map<std::string, std::string>;

/// The plan of a job, checked as far as it can be without its profiles. Its paths are taken from
/// the folder of `file`. Throws UsageError, with the file and the line.
Plan parse_job(std::string_view text, const std::string& file, const Variables& variables = {});

/// Collective. As `parse_job`, for a file that rank 0 reads.
Plan read_job(const Communicator& ranks, const std::string& file, const Variables& variables = {});

}  // namespace coppice
