#include "ingest/listing.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <numeric>
#include <set>

#include "coppice/core/error.hpp"
#include "coppice/io/file.hpp"
#include "coppice/parallel/serialize.hpp"
#include "coppice/store/result_file.hpp"
#include "ingest/patterns.hpp"

namespace coppice {
namespace {

using State = Entry::State;

/// Takes entries one step further: a path to what it is, a folder to its contents.
class Examiner {
 public:
  void examine(Entry entry, std::vector<Entry>& found) {
    try {
      if (entry.state == State::folder) {
        list(entry, found);
      } else if (identify(entry)) {
        found.push_back(std::move(entry));
      }
    } catch (const InputError& error) {
      pass_over(entry, error.what());
    }
  }

  Leftovers leftovers;

 private:
  /// If the folder is a profile, adds it and takes its files out of the names.
  static void take_profile(const Entry& folder, std::vector<std::string>& names,
                           std::vector<Entry>& found) {
    for (std::uint32_t format = 0; format < formats().size(); ++format) {
      const auto files_of_folder = formats()[format].files_of_folder;
      const std::vector<std::string> files = files_of_folder != nullptr
                                                 ? files_of_folder(folder.path, names)
                                                 : std::vector<std::string>();
      if (files.empty()) {
        continue;
      }
      const FileStatus status = status_of_files(folder.path, files);
      found.push_back({.path = folder.path,
                       .state = State::file,
                       .reach = folder.reach,
                       .group = folder.group,
                       .size = status.size,
                       .modified = status.modified,
                       .folder_format = format});
      std::set<std::string> taken;
      for (const std::string& file : files) {
        taken.insert(file.substr(0, file.find('/')));
      }
      std::erase_if(names, [&](const std::string& name) { return taken.contains(name); });
      return;
    }
  }

  static void list(const Entry& folder, std::vector<Entry>& found) {
    std::vector<std::string> names = folder_entries(folder.path);
    // The output may lie in the folder; its lock is nothing to tell the user about.
    std::erase_if(names, [](const std::string& name) {
      return name.starts_with('.') && name.ends_with(".lock");
    });
    std::sort(names.begin(), names.end());
    take_profile(folder, names, found);
    const std::string prefix = folder.path == "/" ? folder.path : folder.path + "/";
    for (const std::string& name : names) {
      found.push_back({.path = prefix + name, .state = State::unexamined, .group = folder.group});
    }
  }

  /// Resolves a folder once for all the files named in it.
  void resolve(Entry& entry) {
    const std::string_view name = file_name(entry.path);
    if (name.empty() || name == "." || name == "..") {
      entry.path = resolved_path(entry.path);
      return;
    }
    const std::string_view folder = folder_of(entry.path);
    if (resolved_folder_.empty() || folder != folder_) {
      const std::string resolved = resolved_path(folder.empty() ? "." : std::string(folder));
      resolved_folder_ = resolved == "/" ? resolved : resolved + "/";
      folder_ = folder;
    }
    entry.path = resolved_folder_ + std::string(name);
  }

  bool identify(Entry& entry) {
    if (entry.state == State::unresolved) {
      resolve(entry);
    }
    const bool is_hidden = entry.reach == Reach::walked && file_name(entry.path).starts_with('.');
    FileStatus status = reader_.status(entry.path);
    std::error_code ignored;
    // A link to a pipe, as /dev/stdin often is, has no path to resolve to.
    if (status.type == FileType::link && !std::filesystem::is_other(entry.path, ignored)) {
      entry.path = resolved_path(entry.path);
      status = reader_.status(entry.path);
    }
    // Hidden folders hold snapshots and version control, whose copies would count as more runs.
    if (status.type == FileType::folder && is_hidden) {
      leftovers.skipped.add(entry.path);
      return false;
    }
    if (status.type != FileType::folder && status.type != FileType::regular) {
      throw InputError("it is neither a regular file nor a folder; save it to a file first");
    }
    entry.state = status.type == FileType::folder ? State::folder : State::file;
    entry.size = status.size;
    entry.modified = status.modified;
    entry.shared_inode = status.shared_inode;
    if (entry.state == State::file && entry.reach != Reach::walked &&
        !has_profile_extension(entry.path)) {
      reader_.open(entry.path);
      entry.state = is_hdf5(reader_.read(8)) ? State::result : State::file;
    }
    return true;
  }

  void pass_over(const Entry& entry, const std::string& cause) {
    if (entry.state == State::folder || entry.reach == Reach::named ||
        has_profile_extension(entry.path)) {
      leftovers.rejected.push_back({entry.path, 0, cause});
      if (!has_profile_extension(entry.path)) {
        leftovers.unreachable.add(entry.path);
      }
    } else {
      leftovers.skipped.add(entry.path);
    }
  }

  FileReader reader_;
  std::string folder_;
  std::string resolved_folder_;
};

/// Rank 0 gets what became of its entries.
std::vector<Entry> examine(const Team& team, std::vector<Entry> entries,
                           std::vector<Examiner>& examiners) {
  std::vector<std::size_t> cuts;
  for (int rank = 0; rank <= team.ranks.size(); ++rank) {
    cuts.push_back(entries.size() * rank / team.ranks.size());
  }
  entries = scatter(team.ranks, std::move(entries), cuts);

  const std::size_t batches = std::min<std::size_t>(entries.size(), std::size_t{team.threads} * 16);
  std::vector<std::vector<Entry>> found(batches);
  team.ranks.together([&] {
    team.for_each(batches, [&](std::size_t batch, unsigned worker) {
      const std::size_t first = entries.size() * batch / batches;
      const std::size_t last = entries.size() * (batch + 1) / batches;
      found[batch].reserve(last - first);
      for (std::size_t index = first; index < last; ++index) {
        examiners[worker].examine(std::move(entries[index]), found[batch]);
      }
    });
  });
  entries.clear();
  entries.reserve(std::transform_reduce(found.begin(), found.end(), std::size_t{0}, std::plus(),
                                        [](const auto& batch) { return batch.size(); }));
  for (std::vector<Entry>& batch : found) {
    std::move(batch.begin(), batch.end(), std::back_inserter(entries));
    batch = std::vector<Entry>();
  }
  reduce(team.ranks, entries, extend<Entry>);
  return team.ranks.is_root() ? std::move(entries) : std::vector<Entry>();
}

/// Sorts by path and keeps one entry for each file, be it reached by several paths or names.
void remove_repeats(std::vector<Entry>& entries, Leftovers& leftovers) {
  const auto by_path = [](const Entry& left, const Entry& right) { return left.path < right.path; };
  // Each level of folders is in order, or nearly, so there are few runs to merge.
  std::vector<std::vector<Entry>::iterator> cuts{entries.begin()};
  while (cuts.back() != entries.end()) {
    cuts.push_back(std::is_sorted_until(cuts.back(), entries.end(), by_path));
  }
  const std::size_t runs = cuts.size() - 1;
  for (std::size_t width = 1; width < runs; width *= 2) {
    for (std::size_t run = 0; run + width < runs; run += 2 * width) {
      std::inplace_merge(cuts[run], cuts[run + width], cuts[std::min(run + 2 * width, runs)],
                         by_path);
    }
  }
  // Device numbers differ between the nodes of a cluster, so size and time stand in for them.
  std::map<std::tuple<std::uint64_t, std::uint64_t, std::int64_t>, std::size_t> hard_links;
  std::size_t kept = 0;
  for (Entry& entry : entries) {
    std::size_t first = kept > 0 && entries[kept - 1].path == entry.path ? kept - 1 : kept;
    if (first == kept && entry.shared_inode != 0) {
      first = hard_links.try_emplace({entry.shared_inode, entry.size, entry.modified}, kept)
                  .first->second;
    }
    if (first < kept) {
      leftovers.repeated.add(entry.path);
      entries[first].state = std::max(entries[first].state, entry.state);
      entries[first].reach = std::max(entries[first].reach, entry.reach);
      entries[first].group = std::min(entries[first].group, entry.group);
    } else if (&entries[kept++] != &entry) {
      entries[kept - 1] = std::move(entry);
    }
  }
  entries.resize(kept);
}

}  // namespace

std::vector<Entry> list_inputs(const Team& team, std::span<const Input> inputs,
                               Leftovers& leftovers) {
  std::vector<Entry> pending;
  team.ranks.on_root([&] { pending = expand_inputs(inputs, leftovers); });

  std::vector<Examiner> examiners(team.threads);
  std::vector<Entry> files;
  std::set<std::pair<std::string, std::uint32_t>> folders;
  while (team.ranks.any(!pending.empty())) {
    std::vector<Entry> found = examine(team, std::exchange(pending, {}), examiners);
    std::size_t kept = 0;
    for (Entry& entry : found) {
      if (entry.state >= State::file) {
        if (&found[kept++] != &entry) {
          found[kept - 1] = std::move(entry);
        }
      } else if (entry.state != State::folder || folders.emplace(entry.path, entry.group).second) {
        pending.push_back(std::move(entry));
      } else {
        leftovers.repeated.add(entry.path);
      }
    }
    found.resize(kept);
    extend(files, std::move(found));
  }
  for (Examiner& examiner : examiners) {
    leftovers.add(std::move(examiner.leftovers));
  }
  remove_repeats(files, leftovers);
  return files;
}

std::uint64_t cost_of(const Entry& entry) {
  constexpr std::uint64_t kCostOfOpening = 8192;
  constexpr std::uint64_t kGainOfStoring = 8;
  return (entry.size / entry.sharers + kCostOfOpening) /
         (entry.state == State::stored ? kGainOfStoring : 1);
}

std::vector<Entry> take_shard(const Communicator& ranks, std::vector<Entry> entries) {
  double total = 0;
  for (const Entry& entry : entries) {
    total += static_cast<double>(cost_of(entry));
  }
  std::vector<std::size_t> cuts{0};
  double dealt = 0;
  bool is_whole_file = false;  // Whether the latest path has an entry for all its members.
  for (std::size_t next = 0; std::ssize(cuts) < ranks.size(); cuts.push_back(next)) {
    const double boundary = total * static_cast<double>(cuts.size()) / ranks.size();
    for (; next < entries.size(); ++next) {
      const Entry& entry = entries[next];
      const bool has_new_path = next == 0 || entry.path != entries[next - 1].path;
      const auto cost = static_cast<double>(cost_of(entry));
      if (dealt + cost / 2 > boundary &&
          (has_new_path || (!is_whole_file && entry.member != entries[next - 1].member))) {
        break;
      }
      is_whole_file = has_new_path ? entry.member.empty() : is_whole_file;
      dealt += cost;
    }
  }
  cuts.push_back(entries.size());
  return scatter(ranks, std::move(entries), cuts);
}

}  // namespace coppice
