#pragma once

#include <optional>

#include "coppice/core/arrange.hpp"
#include "store/dataset_writer.hpp"

namespace coppice::hdf5 {

/// One column of a table: its values and, as its type needs, its dictionary or its presence.
/// Text is numbered in the order of its first row, so that the split into pieces leaves no trace.
class ColumnWriter {
 public:
  ColumnWriter(hid_t table, const std::string& dataset, Type type, std::uint64_t rows,
               std::uint64_t values, bool compress, WriteBuffers& buffers);

  void write(const Column& piece);
  void close();

 private:
  void write_text(const Column& piece);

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
