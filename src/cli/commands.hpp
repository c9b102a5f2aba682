#pragma once

#include "cli/arguments.hpp"

namespace coppice {

// Each is collective, and prints on rank 0.
ExitStatus aggregate_command(const Arguments& arguments, const Communicator& ranks);
ExitStatus compare_command(const Arguments& arguments, const Communicator& ranks);
ExitStatus export_command(const Arguments& arguments, const Communicator& ranks);
ExitStatus info_command(const Arguments& arguments, const Communicator& ranks);
ExitStatus machine_command(const Arguments& arguments, const Communicator& ranks);
ExitStatus run_command(const Arguments& arguments, const Communicator& ranks);
ExitStatus table_command(const Arguments& arguments, const Communicator& ranks);
ExitStatus tree_command(const Arguments& arguments, const Communicator& ranks);

}  // namespace coppice
