#include "coppice/io/output_lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>

#include "coppice/core/error.hpp"
#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/io/pending_file.hpp"

namespace coppice {
namespace {

std::optional<FileStatus> status_of(const std::string& path) {
  try {
    return FileReader().status(path);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

OutputLock::OutputLock(const std::string& target)
    : target_(PendingFile::final_target(target)), path_(PendingFile::prefix_for(target_) + "lock") {
  while (!try_taking()) {
  }
  target_status_ = status_of(target_);
}

bool OutputLock::try_taking() {
  constexpr int kFlags = O_RDWR | O_CLOEXEC | O_NOFOLLOW;
  file_ = Descriptor(::open(path_.c_str(), kFlags | O_CREAT | O_EXCL, 0666));
  const bool is_new = static_cast<bool>(file_);
  if (is_new) {
    std::ignore = ::fchmod(file_.get(), 0666);  // It is empty, and a colleague's job may need it.
  } else if (errno == EEXIST) {
    file_ = Descriptor(::open(path_.c_str(), kFlags));
    if (!file_ && errno == ENOENT) {
      return false;
    }
  }
  if (!file_) {
    return true;  // If the folder cannot be written, the result's writer will say so.
  }
  if (::flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    log_warning(fmt::format("waiting for another job that is writing {}", printable(target_)));
    while (::flock(file_.get(), LOCK_EX) != 0 && errno == EINTR) {
    }
  }
  struct stat held {};
  struct stat named {};
  if (::fstat(file_.get(), &held) != 0 || ::lstat(path_.c_str(), &named) != 0 ||
      held.st_ino != named.st_ino) {
    return false;
  }
  if (!is_new) {
    PendingFile::remove_leftovers(target_);
  }
  return true;
}

OutputLock::~OutputLock() {
  if (file_) {
    ::unlink(path_.c_str());
  }
}

void OutputLock::check_unchanged() const {
  if (status_of(target_) != target_status_) {
    throw OutputError(
        fmt::format("another job has replaced {} meanwhile, and its work is kept; run again",
                    printable(target_)));
  }
}

}  // namespace coppice
