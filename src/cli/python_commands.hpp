#pragma once

// The commands that the Python package carries out.

#include <span>

#include "cli/arguments.hpp"

namespace CLI {
class App;
}

namespace coppice {

/// Lists them in the help. Their options are the package's to parse.
void add_python_commands(CLI::App& app);

/// Empty unless the command line, which starts with the program's name, names one of them.
Command python_command(std::span<char*> words);

}  // namespace coppice
