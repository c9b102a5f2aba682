#include <csignal>
#include <iostream>

#include "cli/arguments.hpp"
#include "cli/heap.hpp"
#include "coppice/core/error.hpp"
#include "coppice/core/log.hpp"
#include "coppice/io/file.hpp"
#include "coppice/parallel/launch.hpp"

namespace coppice {
namespace {

ExitStatus status_of(const std::exception& error) {
  return dynamic_cast<const UsageError*>(&error) != nullptr ? kWrongUsage : kFailed;
}

std::string message_of(const std::exception& error) {
  if (dynamic_cast<const Error*>(&error) != nullptr) {
    return error.what();
  }
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr
             ? kOutOfMemory
             : std::string("a fault in coppice itself; please report it: ") + error.what();
}

ExitStatus run_program(const Launch& launch, int count, char** words) {
  try {
    const ExitStatus status = parse_arguments(count, words)(launch.world());
    launch.world().on_root([] {
      if (!std::cout.flush()) {
        throw OutputError("cannot write to standard output: " + system_reason());
      }
    });
    return status;
  } catch (const std::exception& error) {
    if (!launch.all_failed()) {
      log_error(message_of(error));
      launch.abort(status_of(error));
    }
    if (launch.world().is_root()) {
      log_error(message_of(error));
    }
    return status_of(error);
  }
}

}  // namespace
}  // namespace coppice

int main(int count, char** words) {
  // A file size limit then fails the write, which is reported, instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  coppice::tune_heap();
  try {
    const coppice::Launch launch;
    return coppice::run_program(launch, count, words);
  } catch (const std::exception& error) {
    if (coppice::Launch::is_first_process()) {
      coppice::log_error(coppice::message_of(error));
    }
    return coppice::status_of(error);
  }
}
