#pragma once

#include <cstdint>
#include <iosfwd>

#include "cli/arguments.hpp"

namespace coppice {

/// Prints the table of a compare step, worst first, with new and vanished regions last.
void print_verdicts(std::ostream& out, const Table& table, const CallTree& tree,
                    const Arguments& arguments);

}  // namespace coppice
