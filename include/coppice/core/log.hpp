#pragma once

#include <string_view>

namespace coppice {

/// Messages for the user go to the spdlog logger "coppice", which writes to standard error unless
/// the host program has registered its own. By convention only rank 0 logs.
void log_info(std::string_view message);
void log_warning(std::string_view message);
void log_error(std::string_view message);

/// Leaves only warnings and errors.
void quieten_log();

}  // namespace coppice
