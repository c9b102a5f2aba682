#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "coppice/parallel/communicator.hpp"
#include "coppice/store/result_file.hpp"

namespace coppice {

/// An attribute of `/provenance`.
struct Fact {
  std::string name;
  std::variant<std::string, std::int64_t, double> value;
};

/// Streams distributed tables to one HDF5 file on rank 0. Every call is collective, and throws
/// OutputError on all ranks or on none.
class ResultWriter {
 public:
  /// Fails at once if `path` cannot be written, or holds something other than a result. The old
  /// file stays whole until `commit`. With an empty path the result is built in memory.
  ResultWriter(Communicator ranks, const std::string& path, bool compress = false);
  ResultWriter(const ResultWriter&) = delete;
  ResultWriter& operator=(const ResultWriter&) = delete;
  ~ResultWriter();

  void write(const std::string& name, const Table& table);

  /// For a table that is made a column at a time. `rows` are this rank's.
  void begin_table(const std::string& name, std::size_t rows);
  void add_column(const Field& field, const Column& values);
  /// Where each node's rows start; rank 0's are used.
  void add_offsets(std::span<const std::uint64_t> offsets);
  void end_table();

  /// Writes rank 0's facts and puts the file in place. Rank 0 gets a result built in memory.
  std::optional<ResultFile> commit(std::span<const Fact> provenance);

 private:
  class File;

  /// Collective. Adds columns that are small enough for rank 0 to hold.
  void add_gathered(Table table);
  /// Runs a part of the writing on rank 0, unless one has failed. `end_table` reports a failure:
  /// until then rank 0 must go on receiving.
  void attempt(const std::function<void()>& work);
  void report_failure() const;

  Communicator ranks_;
  std::unique_ptr<File> file_;
  std::exception_ptr failure_;
};

}  // namespace coppice
