#include "ingest/freshness.hpp"

#include <algorithm>

#include "coppice/core/error.hpp"
#include "coppice/formats/format.hpp"

namespace coppice {

bool is_still_in_its_file(const Origin& origin, FileReader& reader) {
  try {
    const std::string path(origin.path);
    const FileStatus status = reader.status(path);
    if (status.type == FileType::folder) {
      return std::any_of(formats().begin(), formats().end(), [&](const Format& format) {
        const FileStatus now =
            format.name == origin.format && format.files_of_folder != nullptr
                ? status_of_files(path, format.files_of_folder(path, folder_entries(path)))
                : FileStatus();
        return now.size == origin.size && now.modified == origin.modified;
      });
    }
    if (status.size != origin.size || status.modified == origin.modified) {
      return status.size == origin.size;
    }
    reader.open(path);  // It may only have been touched.
    return origin.member.empty() && hash_bytes(reader.read(status.size)) == origin.hash;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace coppice
