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

bool Growth::has_only_grown(const Origin& origin) {
  try {
    const std::string path(origin.path);
    if (const FileStatus status = reader_.status(path); status.type != FileType::folder) {
      if (status.size <= origin.size) {
        return false;
      }
      if (!hashes_.contains({path, origin.size})) {
        reader_.open(path);
        hashes_[{path, origin.size}] = hash_bytes(reader_.read(origin.size));
      }
      // The profiles of a log of several runs have its hash plus their place.
      return hashes_[{path, origin.size}] + origin.index == origin.hash;
    }
    std::vector<std::string> names = files_of(origin);
    const std::size_t gained = std::erase_if(names, [&](const std::string& name) {
      return status_of_files(path, {name}).modified > origin.modified;
    });
    const FileStatus others = status_of_files(path, names);
    return gained > 0 && others.size == origin.size && others.modified == origin.modified;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace coppice
