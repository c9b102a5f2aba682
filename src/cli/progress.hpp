#pragma once

#include <chrono>

namespace coppice {

/// Shows how far the reading is on standard error: a bar on a terminal, and otherwise a line every
/// ten seconds. A short run shows nothing.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { show(1); }

  /// A share of 1 takes the bar away.
  void show(double share);

 private:
  bool is_terminal_;
  bool has_bar_ = false;
  std::chrono::steady_clock::time_point shown_ = std::chrono::steady_clock::now();
};

}  // namespace coppice
