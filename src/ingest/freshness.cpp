#include "ingest/freshness.hpp"

#include <algorithm>

#include "coppice/core/error.hpp"
#include "coppice/formats/format.hpp"

namespace coppice {

Freshness freshness_of(const Origin& origin, FileReader& reader) {
  try {
    const std::string path(origin.path);
    FileStatus status = reader.status(path);
    if (status.type == FileType::folder) {
      const auto format = std::ranges::find(formats(), origin.format, &Format::name);
      if (format == formats().end() || format->files_of_folder == nullptr) {
        return Freshness::lost;
      }
      status = status_of_files(path, format->files_of_folder(path, folder_entries(path)));
    }
    if (status.size != origin.size) {
      return Freshness::lost;
    }
    return status.modified == origin.modified ? Freshness::unchanged : Freshness::touched;
  } catch (const InputError&) {
    return Freshness::lost;
  }
}

}  // namespace coppice
