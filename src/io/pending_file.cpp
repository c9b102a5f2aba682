#include "coppice/io/pending_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"

namespace coppice {

std::string PendingFile::final_target(const std::string& target) {
  std::error_code ignored;
  const bool is_link =
      std::filesystem::is_symlink(target, ignored) && std::filesystem::exists(target, ignored);
  return is_link ? resolved_path(target) : target;
}

std::string PendingFile::prefix_for(const std::string& target) {
  constexpr std::size_t kLongestStem = 200;
  return fmt::format("{}.{}.", folder_of(target), file_name(target).substr(0, kLongestStem));
}

void PendingFile::remove_leftovers(const std::string& target) {
  for (const std::string& path :
       matching_paths(without_wildcards(prefix_for(target)) + "????????.partial")) {
    ::unlink(path.c_str());
  }
}

PendingFile::PendingFile(const std::string& target) : target_(final_target(target)) {
  if (::access(target_.c_str(), W_OK) != 0 && errno != ENOENT) {
    fail();
  }
  temporary_ = fmt::format("{}{:08x}.partial", prefix_for(target_), std::random_device()());
  file_ = Descriptor(::open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  struct stat old {};
  if (!file_) {
    fail();
  }
  // Set before anything is written: the old result may be private.
  if (::stat(target_.c_str(), &old) == 0) {
    std::ignore = ::fchown(file_.get(), static_cast<uid_t>(-1), old.st_gid);
    std::ignore = ::fchmod(file_.get(), (old.st_mode & 0777U) | S_IRUSR | S_IWUSR);
  }
}

PendingFile::~PendingFile() {
  if (file_) {
    ::unlink(temporary_.c_str());
  }
}

void PendingFile::start_syncing() {
#ifdef SYNC_FILE_RANGE_WRITE
  ::sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
#endif
}

void PendingFile::commit() {
  if (::fsync(file_.get()) != 0 || std::rename(temporary_.c_str(), target_.c_str()) != 0) {
    fail();
  }
  file_ = Descriptor();
}

void PendingFile::fail() const {
  const std::string reason = system_reason();
  throw OutputError(fmt::format("cannot write {}: {}; choose another output path or mend this one",
                                printable(target_), reason));
}

}  // namespace coppice
