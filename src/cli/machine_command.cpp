#include <fmt/core.h>

#include <fstream>
#include <iostream>
#include <optional>

#include "cli/commands.hpp"
#include "coppice/core/error.hpp"
#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/io/pending_file.hpp"
#include "coppice/machine/measure.hpp"

namespace coppice {

ExitStatus machine_command(const Arguments& arguments, const Communicator& ranks) {
  std::optional<PendingFile> file;
  ranks.on_root([&] {
    if (arguments.output.empty()) {
      return;
    }
    if (!arguments.force && has_content(arguments.output)) {
      throw OutputError(in_quotes(arguments.output) + " exists; --force replaces it");
    }
    file.emplace(arguments.output);
    log_info(fmt::format("measuring for {} s; keep the machine idle", arguments.seconds));
  });
  const MeasuredMachine measured =
      measure_machine(Team(ranks, arguments.threads), {arguments.seconds, arguments.instructions});
  ranks.on_root([&] {
    if (measured.was_disturbed) {
      log_warning("other work shared the cores, so the figures are too low; measure an idle node");
    }
    if (!file) {
      std::cout << toml_of(measured);
      return;
    }
    std::ofstream stream(file->temporary_path());
    stream << toml_of(measured);
    stream.close();
    if (!stream) {
      throw OutputError("cannot write " + in_quotes(arguments.output) + ": " + system_reason());
    }
    file->commit();
    log_info("wrote " + printable(arguments.output));
  });
  return kDone;
}

}  // namespace coppice
