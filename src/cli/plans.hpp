#pragma once

// From flags to a plan, and from a plan to an exit status: what the commands share.

#include <functional>

#include "cli/arguments.hpp"
#include "coppice/job/run.hpp"
#include "coppice/store/result_file.hpp"

namespace coppice {

/// Whether `path` is a regular file that starts like HDF5.
bool starts_like_result(const std::string& path);

/// Overrides a plan's inputs, output and settings with those that the flags give.
void apply_flags(const Arguments& arguments, Plan& plan);
/// The plan that reads the inputs and applies `--where` and `--query`; it has no analysis yet.
Plan reading_plan(const Arguments& arguments);
Step statistics_step(const Arguments& arguments);

ExitStatus status_after(const Plan& plan, const Outcome& outcome);

/// Prints something of a result, on rank 0.
using Show = std::function<void(const ResultFile&)>;

/// Collective. Runs a plan with progress and logs its summary. `show` gets a result in memory.
ExitStatus run_plan(Plan plan, const Arguments& arguments, const Communicator& ranks,
                    const Show& show = {});

/// Collective. If the only input is a result that needs no work done on it, offers it to `show`,
/// which says whether it held what was wanted. False if it did not, or was not asked.
bool show_stored(const Arguments& arguments, const Communicator& ranks,
                 const std::function<bool(const ResultFile&)>& show);

}  // namespace coppice
