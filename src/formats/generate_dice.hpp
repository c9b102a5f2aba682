#pragma once

#include <cstdint>
#include <initializer_list>

namespace coppice::synthetic {

/// Random numbers (SplitMix64) that are the same everywhere, unlike the standard distributions.
class Dice {
 public:
  /// Each list of keys starts a sequence of its own.
  Dice(std::initializer_list<std::uint64_t> keys) {
    for (const std::uint64_t key : keys) {
      state_ = next() ^ key;
    }
  }

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31U);
  }

  std::uint64_t below(std::uint64_t limit) { return next() % limit; }

  double between(double low, double high) {
    return low + (high - low) * (static_cast<double>(next() >> 11U) * 0x1p-53);
  }

  bool chance(double probability) { return between(0, 1) < probability; }

  /// Close to a standard normal variate, without the logarithm that libraries round differently.
  double normal() {
    double sum = 0;
    for (int term = 0; term < 12; ++term) {
      sum += between(-0.5, 0.5);
    }
    return sum;
  }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace coppice::synthetic
