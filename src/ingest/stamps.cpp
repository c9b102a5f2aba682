#include "ingest/stamps.hpp"

#include <fmt/core.h>

#include <array>
#include <ctime>
#include <unordered_set>

#include "coppice/core/version.hpp"
#include "coppice/parallel/serialize.hpp"

namespace coppice {
namespace {

/// Where file times are whole seconds, a file that was written just now could change unseen.
bool may_change_unseen(const Entry& file, std::int64_t now) {
  constexpr std::int64_t kSecond = 1'000'000'000;
  return file.modified % kSecond == 0 && std::abs(now - file.modified / kSecond) <= 2;
}

/// The profiles that the ranks found in an archive that they shared.
struct Share {
  Entry archive;
  std::uint64_t profiles = 0;

  template <class Archive>
  void serialize(Archive& stream, unsigned /*version*/) {
    stream& archive& profiles;
  }
};

}  // namespace

Stamper::Stamper(const ReadOptions& options) : started_(std::time(nullptr)) {
  std::string manner = fmt::format("{} {} {} {}", version(), options.allow_no_globals,
                                   options.prefer_regions, options.format);
  for (const Format& format : formats()) {
    manner += fmt::format(" {}", format.name);
  }
  manner_ = hash_bytes(manner);
}

std::uint64_t Stamper::stamp(const Entry& file, std::uint64_t profiles) const {
  // What a walk skips is read, or rejected, once it is asked for.
  const Reach reach = profiles == 0 ? file.reach : Reach::walked;
  const std::array<std::uint64_t, 6> facts{manner_,   hash_bytes(file.path),
                                           file.size, static_cast<std::uint64_t>(file.modified),
                                           profiles,  static_cast<std::uint64_t>(reach)};
  return hash_bytes({reinterpret_cast<const char*>(facts.data()), sizeof facts});
}

Column Stamper::stamps(const Communicator& ranks, std::span<const Entry> shard,
                       std::span<const Part> parts, std::span<const Rejection> rejected) const {
  Buffer<std::uint32_t> profiles(shard.size(), 0);
  for (const Part& part : parts) {
    for (const std::uint32_t entry : part.entry_of) {
      ++profiles[entry];
    }
  }
  std::unordered_set<std::string_view> to_retry;
  for (const Rejection& rejection : rejected) {
    to_retry.insert(rejection.path);
  }
  Column stamps(Type::natural);
  std::vector<Share> shares;
  for (std::size_t index = 0; index < shard.size(); ++index) {
    const Entry& entry = shard[index];
    if (entry.state != Entry::State::file || may_change_unseen(entry, started_) ||
        (!to_retry.empty() && to_retry.contains(entry.path))) {
      continue;
    }
    if (entry.member.empty()) {
      stamps.push({stamp(entry, profiles[index])});
    } else if (shares.empty() || shares.back().archive.path != entry.path) {
      shares.push_back({entry, profiles[index]});
    } else {
      shares.back().profiles += profiles[index];
    }
  }
  reduce(ranks, shares, extend<Share>);
  for (std::size_t index = 0; ranks.is_root() && index < shares.size(); ++index) {
    const Share& share = shares[index];
    if (index + 1 < shares.size() && shares[index + 1].archive.path == share.archive.path) {
      shares[index + 1].profiles += share.profiles;
    } else {
      stamps.push({stamp(share.archive, share.profiles)});
    }
  }
  return stamps;
}

}  // namespace coppice
