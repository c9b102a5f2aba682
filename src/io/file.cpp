#include "coppice/io/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <utility>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"

namespace coppice {
namespace {

/// 0 at the end of the file.
std::size_t read_some(int descriptor, char* into, std::size_t size) {
  while (true) {
    const ssize_t count = ::read(descriptor, into, size);
    if (count >= 0) {
      return static_cast<std::size_t>(count);
    }
    if (errno != EINTR) {
      throw InputError("cannot read it: " + system_reason());
    }
  }
}

Descriptor open_to_read(int folder, const char* name, int flags) {
  Descriptor file(::openat(folder, name, O_RDONLY | O_CLOEXEC | flags));
  if (!file) {
    throw InputError("cannot open it: " + system_reason());
  }
  return file;
}

FileStatus status_of(const struct stat& facts) {
  FileStatus status{.size = static_cast<std::uint64_t>(facts.st_size),
                    .modified = static_cast<std::int64_t>(
                        static_cast<std::uint64_t>(facts.st_mtim.tv_sec) * 1'000'000'000U +
                        static_cast<std::uint64_t>(facts.st_mtim.tv_nsec))};
  if (S_ISREG(facts.st_mode)) {
    status.type = FileType::regular;
    status.shared_inode = facts.st_nlink > 1 ? facts.st_ino : 0;
  } else if (S_ISDIR(facts.st_mode)) {
    status.type = FileType::folder;
  } else if (S_ISLNK(facts.st_mode)) {
    status.type = FileType::link;
  }
  return status;
}

std::vector<std::string> globbed(const std::string& pattern, int flags) {
  glob_t matches{};
  ::glob(pattern.c_str(), GLOB_NOSORT | GLOB_BRACE | flags, nullptr, &matches);
  std::vector<std::string> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  ::globfree(&matches);
  return paths;
}

/// Braces multiply: each of their choices is tried with each of the others'.
void check_choices(std::string_view pattern) {
  constexpr std::size_t kMostChoices = 100'000;
  struct Choices {
    std::size_t earlier = 0;  // Before the last comma.
    std::size_t latest = 1;
  };
  std::vector<Choices> open(1);
  for (const char letter : pattern) {
    if (letter == '{') {
      open.emplace_back();
    } else if (letter == ',' && open.size() > 1) {
      open.back() = {open.back().earlier + open.back().latest};
    } else if (letter == '}' && open.size() > 1) {
      const Choices closed = open.back();
      open.pop_back();
      open.back().latest *= closed.earlier + closed.latest;
    }
    if (open.back().earlier + open.back().latest > kMostChoices) {
      throw InputError(fmt::format("the braces in {} give more than the limit of {} choices",
                                   in_quotes(pattern), kMostChoices));
    }
  }
}

}  // namespace

std::string system_reason() { return std::generic_category().message(errno); }

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    ::close(number_);
  }
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

std::string path_from(std::string_view folder, std::string_view path) {
  const char* home = std::getenv("HOME");
  if (path.starts_with("~/") && home != nullptr) {
    return home + std::string(path.substr(1));
  }
  if (path.empty() || path.starts_with('/') || folder.empty()) {
    return std::string(path);
  }
  return fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", path);
}

std::string resolved_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> resolved(::realpath(path.c_str(), nullptr),
                                                        std::free);
  if (!resolved) {
    throw InputError("cannot open it: " + system_reason());
  }
  return resolved.get();
}

bool has_content(const std::string& path) {
  struct stat facts {};
  return ::stat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size > 0;
}

FileStatus status_of_files(const std::string& folder, const std::vector<std::string>& names) {
  FileReader reader;
  FileStatus all{.type = FileType::folder};
  for (const std::string& name : names) {
    FileStatus status = reader.status(path_from(folder, name));
    status = status.type == FileType::link ? reader.status(resolved_path(path_from(folder, name)))
                                           : status;
    all.size += status.size;
    all.modified = std::max(all.modified, status.modified);
  }
  return all;
}

std::vector<Listed> list_folder(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(path.c_str()), ::closedir);
  std::vector<Listed> entries;
  while (folder) {
    errno = 0;
    const dirent* entry = ::readdir(folder.get());
    if (entry == nullptr) {
      break;
    }
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") {
      entries.push_back({std::string(name), entry->d_type == DT_REG ? entry->d_ino : 0});
    }
  }
  if (errno != 0) {
    throw InputError("cannot list the folder: " + system_reason());
  }
  std::ranges::sort(entries, {}, &Listed::name);
  return entries;
}

std::vector<std::string> folder_entries(const std::string& path) {
  std::vector<std::string> names;
  for (Listed& entry : list_folder(path)) {
    names.push_back(std::move(entry.name));
  }
  return names;
}

std::string without_wildcards(std::string_view path) {
  std::string escaped;
  for (const char letter : path) {
    if (std::string_view("*?[{\\").find(letter) != std::string_view::npos) {
      escaped += '\\';
    }
    escaped += letter;
  }
  return escaped;
}

std::vector<std::string> matching_paths(const std::string& pattern) {
  check_choices(pattern);
  std::vector<std::string> paths;
  const std::size_t stars = pattern.starts_with("**/") ? 0 : pattern.find("/**/");
  if (stars == std::string::npos) {
    paths = globbed(pattern, 0);
  } else {
    const std::string head = pattern.substr(0, pattern.starts_with("**/") ? 0 : stars + 1);
    const std::string tail = pattern.substr(head.size() + 3);
    std::vector<std::string> folders = head.empty() ? std::vector{head} : globbed(head, GLOB_MARK);
    while (!folders.empty()) {
      const std::string folder = without_wildcards(folders.back());
      folders.pop_back();
      const std::vector<std::string> found = matching_paths(folder + tail);
      paths.insert(paths.end(), found.begin(), found.end());
      for (const std::string& below : globbed(folder + "*", GLOB_ONLYDIR)) {
        struct stat facts {};
        if (::lstat(below.c_str(), &facts) == 0 && S_ISDIR(facts.st_mode)) {
          folders.push_back(below + "/");
        }
      }
    }
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::pair<int, const char*> FileReader::locate(const std::string& path) {
  const std::string_view folder = folder_of(path);
  if (folder != folder_path_) {
    folder_path_ = folder;
    folder_ = Descriptor();
    visits_ = 0;
  }
  // Opening the folder pays only if several files follow.
  constexpr std::size_t kVisitsWithout = 4;
  if (visits_++ == kVisitsWithout) {
    folder_ = Descriptor(::open(folder_path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  }
  if (!folder_ || folder.size() == path.size()) {
    return {AT_FDCWD, path.c_str()};
  }
  return {folder_.get(), path.c_str() + folder.size()};
}

FileStatus FileReader::status(const std::string& path) {
  const auto [folder, name] = locate(path);
  struct stat facts {};
  if (::fstatat(folder, name, &facts, AT_SYMLINK_NOFOLLOW) != 0) {
    throw InputError("cannot open it: " + system_reason());
  }
  return status_of(facts);
}

FileStatus FileReader::status() const {
  struct stat facts {};
  if (::fstat(file_.get(), &facts) != 0) {
    throw InputError("cannot read it: " + system_reason());
  }
  return status_of(facts);
}

void FileReader::open(const std::string& path) {
  file_ = Descriptor();
  filled_ = 0;
  const auto [folder, name] = locate(path);
  file_ = open_to_read(folder, name, O_NONBLOCK);
}

std::string_view FileReader::read(std::size_t size) {
  if (bytes_.size() < size + kPadding) {
    bytes_.resize(filled_);
    bytes_.resize(size + kPadding);
  }
  for (std::size_t count = 1; filled_ < size && count > 0; filled_ += count) {
    count = read_some(file_.get(), bytes_.data() + filled_, size - filled_);
  }
  std::fill_n(bytes_.data() + filled_, kPadding, '\0');
  return {bytes_.data(), filled_};
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

std::string read_text(const std::string& path, std::size_t limit) {
  const Descriptor file = open_to_read(AT_FDCWD, path.c_str(), 0);
  std::string text;
  std::array<char, 65536> block{};
  while (const std::size_t count = read_some(file.get(), block.data(), block.size())) {
    if (std::string_view(block.data(), count).find('\0') != std::string_view::npos) {
      throw InputError("it is not UTF-8 text; save it as UTF-8");
    }
    if (text.append(block.data(), count).size() > limit) {
      throw InputError(fmt::format("it is longer than the limit of {} bytes", limit));
    }
  }
  return std::string(without_byte_order_mark(text));
}

}  // namespace coppice
