#include "io/extent_reader.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace coppice {

ExtentReader::ExtentReader(const std::string& path, std::vector<Extent> extents)
    : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (!file_) {
    throw InputError("cannot open it: " + system_reason());
  }
  std::sort(extents.begin(), extents.end(),
            [](const Extent& left, const Extent& right) { return left.first < right.first; });
  for (const Extent& extent : extents) {
    if (!extents_.empty() && extent.first <= extents_.back().last) {
      extents_.back().last = std::max(extents_.back().last, extent.last);
    } else {
      extents_.push_back(extent);
    }
  }
  std::reverse(extents_.begin(), extents_.end());
}

std::string_view ExtentReader::next() {
  while (!extents_.empty() && extents_.back().first == extents_.back().last) {
    extents_.pop_back();
  }
  if (extents_.empty()) {
    return {};
  }
  // Whoever skips is likely to want a header, and to skip again.
  constexpr std::size_t kGlance = 2048;
  Extent& extent = extents_.back();
  const std::size_t size = std::min<std::uint64_t>(
      std::exchange(has_skipped_, false) ? kGlance : block_.size(), extent.last - extent.first);
  const ssize_t count = TEMP_FAILURE_RETRY(
      ::pread(file_.get(), block_.data(), size, static_cast<off_t>(extent.first)));
  if (count <= 0) {
    throw InputError(count < 0 ? system_reason() : "it shrank while it was being read");
  }
  extent.first += count;
  return {block_.data(), static_cast<std::size_t>(count)};
}

std::uint64_t ExtentReader::skip(std::uint64_t size) {
  if (extents_.empty()) {
    return 0;
  }
  size = std::min(size, extents_.back().last - extents_.back().first);
  extents_.back().first += size;
  has_skipped_ = true;
  return size;
}

}  // namespace coppice
