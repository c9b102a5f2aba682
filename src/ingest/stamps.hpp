#pragma once

// A result keeps a stamp for each file that it has read to the end: a hash of the file's path, size
// and time, of how it was read, and of how many profiles it gave. An update passes over a file only
// if the file and the profiles still stored for it make one of those stamps.

#include <span>
#include <string>

#include "coppice/ingest/input.hpp"
#include "coppice/parallel/communicator.hpp"
#include "ingest/entry.hpp"
#include "ingest/part.hpp"

namespace coppice {

class Stamper {
 public:
  explicit Stamper(const ReadOptions& options);

  std::uint64_t stamp(const Entry& file, std::uint64_t profiles) const;

  /// Collective. The stamps of the files in a shard that gave `parts` and were not rejected, as a
  /// distributed column.
  Column stamps(const Communicator& ranks, std::span<const Entry> shard,
                std::span<const Part> parts, std::span<const Rejection> rejected) const;

 private:
  std::uint64_t manner_;
  std::int64_t started_;  // Seconds since 1970.
};

}  // namespace coppice
