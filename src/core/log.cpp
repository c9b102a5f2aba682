#include "coppice/core/log.hpp"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

namespace coppice {
namespace {

spdlog::logger& logger() {
  static const std::shared_ptr<spdlog::logger> logger = [] {
    std::shared_ptr<spdlog::logger> chosen = spdlog::get("coppice");
    if (!chosen) {
      chosen = spdlog::stderr_color_mt("coppice");
      chosen->set_pattern("%n: %^%l%$: %v");
    }
    return chosen;
  }();
  return *logger;
}

}  // namespace

void log_info(std::string_view message) { logger().info(message); }

void log_warning(std::string_view message) { logger().warn(message); }

void log_error(std::string_view message) { logger().error(message); }

void quieten_log() { logger().set_level(spdlog::level::warn); }

}  // namespace coppice
