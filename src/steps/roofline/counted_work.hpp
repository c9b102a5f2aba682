#pragma once

// Finds the flops, bytes and time of each node in each profile, for the op `roofline`.

#include <optional>

#include "coppice/steps/names.hpp"

namespace coppice {

/// A row for each node of each of this rank's profiles, sorted by node. Values cover the node's
/// descendants and all its ranks and threads. NaN is missing, and so is all of an empty buffer.
struct CountedWork {
  Buffer<NodeId> node;
  Buffer<ProfileId> profile;
  Buffer<double> flops;
  Buffer<double> single_flops;  ///< The part of `flops` that is known to be in single precision.
  Buffer<double> most_flops;    ///< Where `flops` is only the lower end of a range.
  Buffer<double> seconds;
  std::vector<std::string> levels;  ///< Where bytes were counted; the same on every rank.
  std::vector<Buffer<double>> bytes;
};

/// The options `flops`, `bytes`, `time` and `scope`.
class WorkCounter {
 public:
  /// Throws UsageError.
  explicit WorkCounter(Options options);

  /// The levels of memory that the user named.
  std::vector<std::string> named_levels() const;
  /// Collective. Throws UsageError if the profiles have no flops and no bytes.
  CountedWork count(const Workspace& workspace) const;

 private:
  struct Formula {
    std::string key;  // A precision or a level; empty for a lone expression.
    Setting setting;
    Expression expression;
  };
  std::vector<Formula> formulas(std::string_view option) const;

  Options options_;
  std::vector<Formula> flops_, bytes_, time_;
  std::optional<Scope> scope_;
};

inline double value_at(const Buffer<double>& values, std::size_t row) {
  return values.empty() ? std::numeric_limits<double>::quiet_NaN() : values[row];
}

}  // namespace coppice
