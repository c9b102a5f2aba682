#include "cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <iostream>
#include <utility>

#include "coppice/core/log.hpp"

namespace coppice {

Progress::Progress() : is_terminal_(::isatty(STDERR_FILENO) != 0) {}

void Progress::show(double share) {
  if (share >= 1) {
    if (std::exchange(has_bar_, false)) {
      std::cerr << "\r\x1B[K" << std::flush;
    }
    return;
  }
  const auto now = std::chrono::steady_clock::now();
  if (now - shown_ < std::chrono::milliseconds(is_terminal_ ? 100 : 10'000)) {
    return;
  }
  shown_ = now;
  if (!is_terminal_) {
    log_info(fmt::format("read {:.0f}%", share * 100));
    return;
  }
  constexpr std::size_t kWidth = 40;
  const std::string filled(static_cast<std::size_t>(share * kWidth), '#');
  std::cerr << fmt::format("\rreading [{:<{}}] {:3.0f}%", filled, kWidth, share * 100)
            << std::flush;
  has_bar_ = true;
}

}  // namespace coppice
