#pragma once

#include <chrono>
#include <string>
#include <utility>
#include <vector>

namespace coppice {

/// Times the phases of a run, one after another.
class PhaseClock {
 public:
  /// Gives the time since the last call to a phase. A name used again adds up.
  void finish(const std::string& phase) {
    const auto now = std::chrono::steady_clock::now();
    const double seconds = std::chrono::duration<double>(now - std::exchange(last_, now)).count();
    for (auto& [name, total] : phases_) {
      if (name == phase) {
        total += seconds;
        return;
      }
    }
    phases_.emplace_back(phase, seconds);
  }

  const std::vector<std::pair<std::string, double>>& phases() const { return phases_; }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  std::vector<std::pair<std::string, double>> phases_;
};

}  // namespace coppice
