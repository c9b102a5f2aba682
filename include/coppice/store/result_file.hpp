#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/core/error.hpp"
#include "coppice/core/table.hpp"

namespace coppice {

namespace hdf5 {
class Handle;
}

/// The version of the layout that this release writes, and the newest that it reads.
inline constexpr std::int64_t kFormatVersion = 1;

/// Whether a file that starts so is an HDF5 file.
bool is_hdf5(std::string_view head);

/// For a sound file of another kind, as against a result that cannot be read.
class NotAResult : public InputError {
 public:
  using InputError::InputError;
};

/// Throws the InputError for a result that breaks the rules of its layout.
[[noreturn]] void damaged_result(std::string_view cause);

/// One stored column. It keeps its dictionary from one read to the next.
class StoredColumn {
 public:
  const Field& field() const { return field_; }
  Type type() const { return empty_.type(); }

  /// Appends rows [first, last) to a column that `start` gave; only the marked ones if `keep`,
  /// which then has an entry for each, is not empty.
  void read(Column& into, std::uint64_t first, std::uint64_t last,
            std::span<const std::uint8_t> keep = {}) const;
  /// A column without rows.
  Column start() const;
  Column read(std::uint64_t first, std::uint64_t last) const;
  /// For text: the size of its dictionary, and at most so many of its first entries.
  std::pair<std::uint64_t, std::vector<std::string>> first_entries(std::size_t most) const;

 private:
  friend class ResultFile;

  std::shared_ptr<hdf5::Handle> group_;
  std::string dataset_;
  std::uint64_t rows_ = 0;
  Field field_;
  mutable Column empty_;
  mutable bool has_dictionary_ = false;
};

/// A stored table, whose values are read on demand.
struct StoredTable {
  std::uint64_t rows = 0;
  std::vector<StoredColumn> columns;

  /// Null if there is no such column.
  const StoredColumn* find(std::string_view name) const;
  /// Throws InputError unless the column is there and has this type.
  const StoredColumn& at(std::string_view name, Type type) const;
  Table read(std::uint64_t first, std::uint64_t last) const;
  Table read() const { return read(0, rows); }
};

/// A result, open for reading. It and its tables throw InputError if the file is no result, is of
/// a newer format or is damaged. HDF5 is not thread-safe, and neither are they.
class ResultFile {
 public:
  explicit ResultFile(const std::string& path);
  /// Takes over a file that a ResultWriter built in memory.
  explicit ResultFile(std::shared_ptr<hdf5::Handle> file) : file_(std::move(file)) {}

  /// Sorted.
  std::vector<std::string> table_names() const;
  bool has_table(std::string_view name) const;
  StoredTable table(std::string_view name) const;

  /// An attribute of `/provenance` as text; empty if there is none.
  std::string provenance(const std::string& name) const;

 private:
  std::shared_ptr<hdf5::Handle> file_;
};

}  // namespace coppice
