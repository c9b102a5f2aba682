#pragma once

#include <cstring>
#include <memory>

#include "store/hdf5.hpp"
#include "store/sparse_deflate.hpp"

struct libdeflate_compressor;

namespace coppice::hdf5 {

/// What all the datasets of a file share.
struct WriteBuffers {
  WriteBuffers();

  std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor;
  Buffer<char> values;
  Buffer<char> presence;
  std::vector<char> deflated;
};

/// How many rows a dataset has, how many of them will be set, and what the others hold.
struct Occupancy {
  std::uint64_t rows = 0;
  std::uint64_t values = 0;
  Cell fill{0};
};

/// A numeric dataset, written in order, a block at a time. One that is mostly empty is always
/// deflated. A deflated dataset has chunks, and those without a value take no room.
class DatasetWriter {
 public:
  DatasetWriter(hid_t group, const std::string& name, hid_t type, Occupancy occupancy,
                bool compress, Buffer<char>& block, WriteBuffers& buffers);

  /// Sets the row of each value of `piece`, counted from `first_row`, to `convert(value)`.
  template <class Convert>
  void write(const Column& piece, std::uint64_t first_row, Convert&& convert);
  /// As above, with the values as they are.
  void write(const Column& piece, std::uint64_t first_row);
  void close();

 private:
  enum class Storage : std::uint8_t { plain, deflated, sparse };

  /// Calls `put(row in the block, cell)` for each value.
  template <class Put>
  void fill_blocks(const Column& piece, std::uint64_t first_row, const Put& put);
  void clear_block();
  void finish_block();

  Handle dataset_;
  hid_t type_;
  std::size_t width_;
  Occupancy occupancy_;
  Storage storage_ = Storage::plain;
  std::size_t block_rows_;
  Buffer<char>& block_;
  std::vector<Speck> specks_;  // In place of the block, if the storage is sparse.
  WriteBuffers& buffers_;
  std::uint64_t block_start_ = 0;
  bool block_has_values_ = false;
};

template <class Put>
void DatasetWriter::fill_blocks(const Column& piece, std::uint64_t first_row, const Put& put) {
  const std::span<const Cell> cells = piece.cells();
  for (std::size_t index = 0; index < cells.size();) {
    while (first_row + piece.row_of(index) >= block_start_ + block_rows_) {
      finish_block();
    }
    const std::size_t end = piece.count_before(block_start_ + block_rows_ - first_row);
    const std::uint64_t shift = first_row - block_start_;
    if (piece.is_full()) {
      for (; index < end; ++index) {
        put(shift + index, cells[index]);
      }
    }
    for (; index < end; ++index) {
      put(shift + piece.row_of(index), cells[index]);
    }
    block_has_values_ = true;
  }
}

template <class Convert>
void DatasetWriter::write(const Column& piece, std::uint64_t first_row, Convert&& convert) {
  const auto write_as = [&]<class Word>(Word /*zero*/) {
    fill_blocks(piece, first_row, [&convert, block = block_.data()](std::size_t row, Cell cell) {
      const auto word = static_cast<Word>(convert(cell).bits);
      std::memcpy(block + row * sizeof word, &word, sizeof word);
    });
  };
  if (storage_ == Storage::sparse) {
    fill_blocks(piece, first_row, [&](std::size_t row, Cell cell) {
      specks_.push_back({static_cast<std::uint32_t>(row), convert(cell).bits});
    });
  } else if (width_ == sizeof(std::uint64_t)) {
    write_as(std::uint64_t{});
  } else if (width_ == sizeof(std::uint32_t)) {
    write_as(std::uint32_t{});
  } else {
    write_as(std::uint8_t{});
  }
}

}  // namespace coppice::hdf5
