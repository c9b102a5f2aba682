#include "job/overwrite.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/formats/format.hpp"
#include "coppice/io/file.hpp"
#include "coppice/store/stored_ensemble.hpp"

namespace coppice {
namespace {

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

void check(const ResultFile& old, std::span<const Cell> read) {
  const StoredTable profiles = old.table("profiles");
  const Column stored = profiles.at("hash", Type::natural).read(0, profiles.rows);
  if (std::equal(read.begin(), read.end(), stored.cells().begin(), stored.cells().end())) {
    return;
  }
  HashIndex index;
  const auto was_read = [&](std::uint64_t hash) {
    return index.find(hash, [&](std::uint32_t at) { return read[at].bits == hash; }) != kNone;
  };
  for (std::uint32_t at = 0; at < read.size(); ++at) {
    if (!was_read(read[at].bits)) {
      index.insert(read[at].bits, at);
    }
  }
  const Table origins = read_origins(old, 0, profiles.rows);
  FileReader reader;
  for (std::size_t row = 0; row < origins.rows; ++row) {
    const Origin origin = origin_at(origins, row);
    // A group is worked out from other profiles, and never was in a file.
    if (!was_read(origin.hash) && origin.format != "group" &&
        !is_still_in_its_file(origin, reader)) {
      throw InputError(
          fmt::format("it holds profiles that exist nowhere else, such as the one that was {}",
                      printable(display_name(origin))));
    }
  }
}

}  // namespace

void refuse_to_lose_profiles(const Communicator& ranks, const std::string& output,
                             const Column& hashes_read) {
  Table read;
  read.add({.name = "hash"}, hashes_read);
  read = ranks.gather(std::move(read));
  ranks.on_root([&] {
    try {
      if (has_content(output)) {
        check(ResultFile(output), read.at("hash").cells());
      }
    } catch (const InputError& error) {
      throw OutputError(
          fmt::format("will not overwrite {}: {}. Add to it with aggregate --update, choose "
                      "another output, or pass --force",
                      printable(output), error.what()));
    }
  });
}

}  // namespace coppice
