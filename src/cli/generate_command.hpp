#pragma once

namespace CLI {
class App;
}

namespace coppice {

/// Adds `coppice generate`, whose callback does the work and throws UsageError or OutputError.
void add_generate_command(CLI::App& app);

}  // namespace coppice
