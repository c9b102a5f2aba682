#pragma once

#include <cstdint>
#include <unordered_map>

#include "coppice/core/buffer.hpp"
#include "coppice/core/ids.hpp"

namespace coppice {

/// What the ids of a file stand for. They may be any numbers, and are quickest if small and dense.
class IdMap {
 public:
  /// kNone if it has no value.
  std::uint32_t find(std::uint64_t id) const {
    if (id < near_.size() && near_[id] != kNone) {
      return near_[id];
    }
    const auto known = far_.find(id);
    return known != far_.end() ? known->second : kNone;
  }

  /// Its value, at first kNone. The reference lasts until the next call.
  std::uint32_t& operator[](std::uint64_t id) {
    reach_ += kSparsest;
    if (id >= near_.size() && id < reach_) {
      near_.resize(id + id / 8 + 1, kNone);
    }
    return id < near_.size() && !far_.contains(id) ? near_[id]
                                                   : far_.try_emplace(id, kNone).first->second;
  }

 private:
  static constexpr std::uint64_t kSparsest = 16;

  std::uint64_t reach_ = 65536;  // Keeps `near_` in proportion to the file.
  Buffer<std::uint32_t> near_;
  std::unordered_map<std::uint64_t, std::uint32_t> far_;
};

}  // namespace coppice
