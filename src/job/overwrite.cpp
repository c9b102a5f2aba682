#include "job/overwrite.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/cell_index.hpp"
#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/store/stored_ensemble.hpp"
#include "ingest/freshness.hpp"

namespace coppice {
namespace {

/// A file that was touched is trusted only if it is all one profile, with the same bytes.
bool is_still_in_its_file(const Origin& origin, FileReader& reader) {
  const Freshness freshness = freshness_of(origin, reader);
  if (freshness != Freshness::touched || !origin.member.empty()) {
    return freshness == Freshness::unchanged;
  }
  try {
    reader.open(std::string(origin.path));
    return hash_bytes(reader.read(origin.size)) == origin.hash;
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
  const CellIndex was_read(read);
  const Table origins = read_origins(old, 0, profiles.rows);
  FileReader reader;
  for (std::size_t row = 0; row < origins.rows; ++row) {
    const Origin origin = origin_at(origins, row);
    // A group is worked out from other profiles, and never was in a file.
    if (!was_read.contains({origin.hash}) && origin.format != "group" &&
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
