#pragma once

#include "cli/arguments.hpp"

namespace CLI {
class App;
}

namespace coppice {

/// Adds `coppice generate`, which sets `chosen` if the command line names it.
void add_generate_command(CLI::App& app, Command& chosen);

}  // namespace coppice
