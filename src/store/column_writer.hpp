#pragma once

#include <memory>
#include <optional>

#include "coppice/core/arrange.hpp"
#include "store/hdf5.hpp"

struct libdeflate_compressor;

namespace coppice::hdf5 {

/// What all the columns of a file share.
struct WriteBuffers {
  WriteBuffers();

  std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor;
  std::vector<char> values;
  std::vector<char> presence;
  std::vector<char> deflated;
};

/// A numeric dataset, written in order, a block at a time. Rows that are never set hold `fill`.
/// A deflated dataset has chunks, and those without a value take no room.
class DatasetWriter {
 public:
  DatasetWriter(hid_t group, const std::string& name, hid_t type, std::uint64_t rows, Cell fill,
                bool deflate, std::vector<char>& block, WriteBuffers& buffers);

  /// Sets the row of each value of `piece`, counted from `first_row`, to `convert(value)`.
  template <class Convert>
  void write(const Column& piece, std::uint64_t first_row, Convert&& convert);
  void close();

 private:
  template <class Word, class Convert>
  void write_as(const Column& piece, std::uint64_t first_row, Convert& convert);
  void clear_block();
  void finish_block();

  Handle dataset_;
  hid_t type_;
  std::size_t width_;
  std::uint64_t rows_;
  std::size_t block_rows_;
  Cell fill_;
  bool deflate_;
  std::vector<char>& block_;
  WriteBuffers& buffers_;
  std::uint64_t block_start_ = 0;
  bool block_has_values_ = false;
};

/// One column of a table: its values and, as its type needs, its dictionary or its presence.
/// Text is numbered in the order of its first row, so that the split into pieces leaves no trace.
class ColumnWriter {
 public:
  ColumnWriter(hid_t table, const std::string& dataset, Type type, std::uint64_t rows,
               std::uint64_t values, bool compress, WriteBuffers& buffers);

  void write(const Column& piece);
  void close();

 private:
  /// The path of this column's dataset in a subgroup of the table, which it creates if need be.
  std::string beside(const std::string& subgroup) const;

  hid_t table_;
  std::string dataset_;
  std::uint64_t rows_;
  Column text_;         // Has the dictionary.
  Buffer<Code> order_;  // If not empty, the entries of that dictionary that are stored.
  std::optional<DatasetWriter> values_;
  std::optional<DatasetWriter> presence_;
  std::uint64_t rows_written_ = 0;
};

}  // namespace coppice::hdf5
