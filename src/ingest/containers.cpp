#include "ingest/containers.hpp"

#include <algorithm>

#include "coppice/io/file.hpp"

namespace coppice {
namespace {

constexpr std::size_t kBatchSize = std::size_t{512} << 10U;

/// As in a folder walk, hidden folders are passed over.
bool is_in_hidden_folder(std::string_view member) {
  for (std::size_t slash = 0; (slash = member.find('/')) != std::string_view::npos;) {
    if (member.starts_with('.') && !member.starts_with("./") && !member.starts_with("../")) {
      return true;
    }
    member.remove_prefix(slash + 1);
  }
  return false;
}

using Places = std::vector<std::pair<std::string, Extent>>;

/// The members, sorted by name; none if the file is no whole, uncompressed archive.
Places members_of(const Entry& entry, const ReadOptions& options) {
  Places found;
  try {
    FileReader file;
    file.open(entry.path);
    const std::string_view head = file.read(kHeadSize);
    if (is_plain_archive(head) && !format_of(head, entry.reach, options)) {
      for (Container archive = Container::of_file(entry.path); archive.next();) {
        if (!found.empty()) {
          found.back().second.last = archive.position();
        }
        found.emplace_back(archive.name(), Extent{archive.position(), entry.size});
      }
    }
  } catch (const InputError&) {
    return {};  // The rank that reads it will say what is wrong.
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const auto& left, const auto& right) { return left.first < right.first; });
  Places members;
  for (auto& member : found) {
    if (member.first.empty()) {
      return {};
    }
    if (!members.empty() && members.back().first == member.first) {
      members.back().second.last = member.second.last;
    } else {
      members.push_back(std::move(member));
    }
  }
  return members;
}

}  // namespace

std::optional<std::size_t> format_of(std::string_view head, Reach reach, const ReadOptions& options,
                                     std::string_view name) {
  const std::span<const Format> known = formats();
  for (std::size_t index = 0; index < known.size(); ++index) {
    const Format& format = known[index];
    if (format.recognises == nullptr) {
      continue;
    }
    const bool is_chosen =
        options.format.empty()
            ? (reach != Reach::walked || !format.only_if_asked) && format.recognises(head) &&
                  (reach != Reach::walked || format.is_certain == nullptr ||
                   format.is_certain(head) || has_profile_extension(name))
            : options.format == format.name &&
                  (format.recognises(head) || !(is_compressed(head) || is_plain_archive(head)));
    if (is_chosen) {
      return index;
    }
  }
  return std::nullopt;
}

std::size_t unpack_member(Container& container, Reach reach, const ReadOptions& options,
                          Buffer<char>& into) {
  const std::size_t start = into.size();
  std::size_t size = container.read(into, kHeadSize);
  const std::string_view head(into.data() + start, size);
  if (size == kHeadSize && (is_compressed(head) || format_of(head, reach, options))) {
    size += container.read_rest(into);
  }
  into.resize(into.size() + FileReader::kPadding, '\0');
  return size;
}

std::uint32_t SharedContainer::entry_of(const std::string& member) const {
  if (shard_[first].member.empty()) {
    return first;
  }
  const auto end = shard_.begin() + last;
  const auto found = std::partition_point(
      shard_.begin() + first, end, [&](const Entry& entry) { return entry.member < member; });
  const bool is_wanted =
      found != end && found->member == member && found->state == Entry::State::file;
  return is_wanted ? static_cast<std::uint32_t>(found - shard_.begin()) : kNone;
}

void SharedContainer::unpack(Members& batch) {
  if (!container_) {
    std::vector<Extent> extents;
    for (const Entry& entry : shard_.subspan(first, last - first)) {
      if (entry.state == Entry::State::file && !entry.member.empty()) {
        extents.push_back(entry.extent);
      }
    }
    container_ = Container::of_file(shard_[first].path, std::move(extents));
  }
  while (batch.bytes.size() < kBatchSize && !is_finished_) {
    is_finished_ = !container_->next();
    const std::string& name = container_->name();
    const std::uint32_t entry = is_finished_ || is_in_hidden_folder(name) ? kNone : entry_of(name);
    if (entry != kNone) {
      Members::Member& member =
          batch.members.emplace_back(Members::Member{name, entry, batch.bytes.size()});
      try {
        member.size = unpack_member(*container_, name.empty() ? shard_[first].reach : Reach::walked,
                                    options_, batch.bytes);
      } catch (const MemberError& error) {
        member.problem = error.what();
        batch.bytes.resize(member.start);
      }
    }
  }
}

bool SharedContainer::take(Members& batch) {
  batch.bytes.clear();
  batch.members.clear();
  const std::lock_guard lock(mutex_);
  try {
    if (!is_finished_) {
      unpack(batch);
    }
  } catch (const InputError& error) {
    failure = error.what();
    is_finished_ = true;
    batch.members.clear();
  }
  if (is_finished_) {
    container_.reset();
  }
  return !batch.members.empty();
}

void split_archives(std::vector<Entry>& entries, int ranks, const ReadOptions& options) {
  std::uint64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.state == Entry::State::file ? entry.size : 0;
  }
  const std::size_t unsplit = entries.size();
  for (std::size_t index = 0; index < unsplit && ranks > 1; ++index) {
    if (entries[index].state != Entry::State::file || entries[index].folder_format != kNone ||
        entries[index].size * 4 < total / ranks) {
      continue;
    }
    Entry member = entries[index];
    Places members = members_of(member, options);
    member.sharers = static_cast<std::uint32_t>(members.size());
    for (auto& [name, extent] : members) {
      entries.push_back(member);
      entries.back().member = std::move(name);
      entries.back().extent = extent;
    }
    entries[index].state = members.empty() ? Entry::State::file : Entry::State::folder;
  }
  if (entries.size() > unsplit) {
    merge_tail(entries, unsplit);
    std::erase_if(entries, [](const Entry& entry) { return entry.state == Entry::State::folder; });
  }
}

}  // namespace coppice
