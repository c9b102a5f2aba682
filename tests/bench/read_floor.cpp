// The least that any reader of an archive must do: walk it, read each file, and find its lines.

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <span>
#include <system_error>
#include <vector>

namespace {

std::uint64_t count_lines(const std::filesystem::path& path, std::span<char> buffer) {
  const int file = open(path.c_str(), O_RDONLY);
  if (file < 0) {
    throw std::system_error(errno, std::generic_category(), path.string());
  }
  std::uint64_t lines = 0;
  while (const ssize_t size = read(file, buffer.data(), buffer.size())) {
    if (size < 0) {
      throw std::system_error(errno, std::generic_category(), path.string());
    }
    const char* const end = buffer.data() + size;
    for (const char* at = buffer.data();
         (at = static_cast<const char*>(std::memchr(at, '\n', end - at))) != nullptr; ++at) {
      ++lines;
    }
  }
  close(file);
  return lines;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: read_floor FOLDER\n", stderr);
    return 2;
  }
  std::vector<char> buffer(std::size_t{1} << 17U);
  unsigned long long files = 0;
  unsigned long long lines = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(argv[1])) {
    if (entry.is_regular_file()) {
      ++files;
      lines += count_lines(entry.path(), buffer);
    }
  }
  std::printf("%llu files, %llu lines\n", files, lines);
} catch (const std::exception& error) {
  std::fprintf(stderr, "read_floor: %s\n", error.what());
  return 1;
}
