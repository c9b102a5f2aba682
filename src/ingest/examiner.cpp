#include "ingest/examiner.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "coppice/core/error.hpp"
#include "coppice/store/result_file.hpp"

namespace coppice {

using State = Entry::State;

void Examiner::examine(Entry entry) {
  try {
    if (entry.state == State::folder) {
      list(entry);
    } else if (identify(entry)) {
      found.push_back(std::move(entry));
    }
  } catch (const InputError& error) {
    pass_over(entry, error.what());
  }
}

/// If the folder is a profile, adds it and takes its files out of the names.
void Examiner::take_profile(const Entry& folder, std::vector<Listed>& contents) {
  std::vector<std::string> names(contents.size());
  std::ranges::transform(contents, names.begin(), &Listed::name);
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
    std::erase_if(contents, [&](const Listed& one) { return taken.contains(one.name); });
    return;
  }
}

/// The size of this file, if it is small enough to stand for its neighbours.
std::optional<std::uint64_t> Examiner::usual_size(const std::string& path) {
  constexpr std::uint64_t kLargestUsual = std::uint64_t{128} << 10U;
  try {
    const std::uint64_t size = reader_.status(path).size;
    return size <= kLargestUsual ? std::optional(size) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void Examiner::list(const Entry& folder) {
  std::vector<Listed> contents = list_folder(folder.path);
  // The output may lie in the folder; its lock is nothing to tell the user about.
  std::erase_if(contents, [](const Listed& one) {
    return one.name.starts_with('.') && one.name.ends_with(".lock");
  });
  const auto is_caliper = [](const Listed& one) {
    return one.inode != 0 && one.name.ends_with(".cali") && !one.name.starts_with('.');
  };
  if (!std::ranges::all_of(contents, is_caliper)) {
    take_profile(folder, contents);
  }
  const std::string prefix = folder.path == "/" ? folder.path : folder.path + "/";
  constexpr std::ptrdiff_t kFewestGuessed = 16;
  const std::optional<std::uint64_t> size =
      may_guess_ && std::ranges::count_if(contents, is_caliper) >= kFewestGuessed
          ? usual_size(prefix + std::ranges::find_if(contents, is_caliper)->name)
          : std::nullopt;
  for (const Listed& one : contents) {
    Entry& entry = found.emplace_back(Entry{.state = State::unexamined, .group = folder.group});
    entry.path.reserve(prefix.size() + one.name.size());
    entry.path.append(prefix).append(one.name);
    if (size && is_caliper(one)) {
      entry.state = State::file;
      entry.size = *size;
      entry.listed_inode = one.inode;
    }
  }
}

/// Resolves a folder once for all the files named in it.
void Examiner::resolve(Entry& entry) {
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

bool Examiner::identify(Entry& entry) {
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

void Examiner::pass_over(const Entry& entry, const std::string& cause) {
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

}  // namespace coppice
