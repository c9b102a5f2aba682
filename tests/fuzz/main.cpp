// libFuzzer's entry. `--target=NAME` chooses what it feeds; without it the names are listed.

#include <spdlog/sinks/null_sink.h>
#include <spdlog/spdlog.h>
#include <sys/time.h>

#include <csignal>
#include <iostream>
#include <map>

#include "fuzz/targets.hpp"

namespace coppice::fuzz {
namespace {

using Target = std::function<void(std::string_view)>;

std::map<std::string, Target> targets() {
  std::map<std::string, Target> known{
      {"detection", detect_format},
      {"container", unpack},
      {"files", run_on_files},
      {"csv-document", read_csv},
      {"json-document", read_json},
      {"date", read_date},
      {"list", read_list},
      {"machine", read_machine},
      {"expression", evaluate_expression},
      {"query", match_query},
      {"job", check_job},
      {"rules", diagnose_by_rules},
      {"result", read_damaged_result},
      // These differ in their seeds.
      {"steps", run_job},
      {"attachments", run_job},
      {"portability", run_job},
  };
  for (const Format& format : formats()) {
    known.emplace(format.name, [&](std::string_view input) { read_profiles(format, input); });
  }
  return known;
}

Target chosen;

/// Time is counted on the processor, so that a busy machine neither fails nor shortens a run.
void limit_processor_time() {
  std::signal(SIGPROF, [](int /*signal*/) { std::abort(); });
  std::signal(SIGXCPU, [](int /*signal*/) { std::raise(SIGUSR1); });  // Ends libFuzzer in peace.
}

}  // namespace
}  // namespace coppice::fuzz

extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  using namespace coppice::fuzz;
  const auto known = targets();
  for (const std::string_view word : std::span(*words, *count)) {
    for (const auto& [name, target] : known) {
      chosen = word == "--target=" + name ? target : chosen;
    }
  }
  if (!chosen) {
    for (const auto& [name, target] : known) {
      std::cout << name << std::endl;
    }
    std::_Exit(*count == 1 ? 0 : 2);
  }
  spdlog::null_logger_mt("coppice");
  limit_processor_time();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace coppice::fuzz;
  const itimerval patience{.it_value = {.tv_sec = 10}};
  ::setitimer(ITIMER_PROF, &patience, nullptr);
  accepts([&] { chosen({reinterpret_cast<const char*>(bytes), size}); });
  return 0;
}
