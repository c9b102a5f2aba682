#include "ingest/freshness.hpp"

#include <algorithm>

#include "coppice/core/error.hpp"
#include "coppice/formats/format.hpp"

namespace coppice {
namespace {

/// Those of the folder that the profile came from.
std::vector<std::string> files_of(const Origin& origin) {
  const auto format = std::ranges::find(formats(), origin.format, &Format::name);
  if (format == formats().end() || format->files_of_folder == nullptr) {
    throw InputError("the file has become a folder");
  }
  const std::string path(origin.path);
  return format->files_of_folder(path, folder_entries(path));
}

}  // namespace

Freshness freshness_of(const Origin& origin, FileReader& reader) {
  try {
    const std::string path(origin.path);
    FileStatus status = reader.status(path);
    if (status.type == FileType::folder) {
      status = status_of_files(path, files_of(origin));
    }
    if (status.size != origin.size) {
      return Freshness::lost;
    }
    return status.modified == origin.modified ? Freshness::unchanged : Freshness::touched;
  } catch (const InputError&) {
    return Freshness::lost;
  }
}

bool has_only_grown(const Origin& origin, FileReader& reader) {
  try {
    const std::string path(origin.path);
    if (const FileStatus status = reader.status(path); status.type != FileType::folder) {
      if (status.size <= origin.size) {
        return false;
      }
      reader.open(path);
      // The profiles of a log of several runs have its hash plus their place.
      return hash_bytes(reader.read(origin.size)) + origin.index == origin.hash;
    }
    std::uint64_t untouched = 0;
    for (const std::string& name : files_of(origin)) {
      const FileStatus status = status_of_files(path, {name});
      untouched += status.modified <= origin.modified ? status.size : 0;
    }
    return untouched == origin.size;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace coppice
