#pragma once

// Profiles in the order of time.

#include <string>

#include "coppice/steps/analysis.hpp"

namespace coppice {

struct NightLength {
  std::optional<double> length;
  bool only_for_dates = false;  ///< Hours mean nothing for a build number.
};

/// All ranks' profiles, sorted into the nights of their groups. A night is any one step in time.
class Nights {
 public:
  /// Collective. A night takes the profiles less than `length` after its first, and those equal to
  /// it. Without a length, dates that come in bursts are a night for each burst.
  Nights(const Workspace& workspace, const Grouping& grouping, const std::string& key,
         NightLength given);

  /// Nights ascend by group, and then by time.
  std::size_t size() const { return group_.size(); }
  std::uint32_t group(std::size_t night) const { return group_[night]; }
  std::span<const ProfileId> profiles(std::size_t night) const {
    return {order_.data() + starts_[night], order_.data() + starts_[night + 1]};
  }
  /// For each profile; kNone if it has no time.
  std::span<const std::uint32_t> night_of() const { return night_of_; }
  double time(ProfileId profile) const { return times_[profile]; }
  /// How far time has gone on, as this night's group sees it. A stray profile does not move it.
  double present(std::size_t night) const { return present_[night]; }

 private:
  void add_by_length(std::span<const ProfileId> profiles, double length);
  void add_by_bursts(std::span<const ProfileId> profiles);
  void find_present(bool is_one_clock);

  Buffer<double> times_;
  Buffer<ProfileId> order_;
  Buffer<Row> starts_{0};
  Buffer<std::uint32_t> group_, night_of_;
  std::vector<double> present_;
};

}  // namespace coppice
