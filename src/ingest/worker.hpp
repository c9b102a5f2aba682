#pragma once

#include <memory>
#include <vector>

#include "coppice/io/file.hpp"
#include "ingest/containers.hpp"
#include "ingest/part.hpp"

namespace coppice {

/// The part of reading a file that may have to wait, and that any thread can do.
struct OpenFile {
  /// Puts a guessed entry right.
  void open(Entry& entry);

  FileReader reader;
  std::string_view head;
  std::string failure;  ///< Why it cannot be read.
};

/// One thread's reading. What cannot be read ends in `leftovers`, and leaves no other trace.
class Worker {
 public:
  /// `share` is the cost that this worker can expect to get through.
  Worker(const ReadOptions& options, std::uint64_t share);

  /// Reads a file or a folder profile. False, with nothing done, if it is a container.
  bool read(const Entry& entry, std::uint32_t index, OpenFile& file);
  /// Reads members of a container until it has no more; other workers may do so too.
  void read(SharedContainer& container, std::span<const Entry> shard);
  /// Counts work done, to judge how much room the rest needs.
  void note_cost(std::uint64_t cost);

  Part take() { return {std::move(builder_).take(), std::move(entry_of_)}; }

  Leftovers leftovers;
  std::vector<Rejection> damaged;  ///< Containers, of which it may have read some members.

 private:
  /// Gives the builder's new profiles to an entry or, if `parse` throws, rejects `name`.
  template <class Parse>
  void attempt(std::uint32_t index, const Origin& origin, const Parse& parse);
  void parse_member(std::string_view bytes, const Origin& origin, Reach reach);
  void parse(std::size_t format, std::string_view bytes, Origin origin);
  void pass_over(std::string_view head, const Origin& origin, Reach reach);

  ReadOptions options_;
  EnsembleBuilder builder_;
  std::vector<std::unique_ptr<Reader>> readers_;  // Each is made on first use.
  Members members_;
  Buffer<char> unpacked_;
  std::vector<std::uint32_t> entry_of_;
  std::uint64_t share_;
  std::uint64_t done_ = 0;
};

}  // namespace coppice
