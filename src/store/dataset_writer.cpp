#include "store/dataset_writer.hpp"

#include <libdeflate.h>

#include <algorithm>

namespace coppice::hdf5 {
namespace {

constexpr int kDeflateLevel = 1;
/// A dataset with a value in fewer than one of this many rows is sparse.
constexpr std::uint64_t kSparse = 8;

}  // namespace

WriteBuffers::WriteBuffers() : compressor(nullptr, libdeflate_free_compressor) {}

DatasetWriter::DatasetWriter(hid_t group, const std::string& name, hid_t type, Occupancy occupancy,
                             bool compress, Buffer<char>& block, WriteBuffers& buffers)
    : type_(type),
      width_(H5Tget_size(type)),
      occupancy_(occupancy),
      block_rows_(std::min<std::uint64_t>(occupancy.rows, kBlockRows)),
      block_(block),
      buffers_(buffers) {
  if (occupancy.rows >= kFewestChunked && occupancy.values * kSparse < occupancy.rows) {
    storage_ = Storage::sparse;
  } else if (occupancy.rows >= kFewestChunked && compress) {
    storage_ = Storage::deflated;
  }
  if (storage_ == Storage::plain) {
    dataset_ = create_dataset(group, name, type, occupancy.rows);
  } else {
    const Handle properties = timeless(H5P_DATASET_CREATE);
    const hsize_t chunk = block_rows_;
    checked(H5Pset_chunk(properties, 1, &chunk));
    checked(H5Pset_deflate(properties, kDeflateLevel));
    checked(H5Pset_fill_value(properties, type, &occupancy.fill));
    dataset_ = Handle(H5Dcreate2(group, name.c_str(), type, space_of(occupancy.rows), H5P_DEFAULT,
                                 properties, H5P_DEFAULT));
  }
  block_.resize(std::max(block_.size(), block_rows_ * sizeof(Cell)));
  clear_block();
}

void DatasetWriter::write(const Column& piece, std::uint64_t first_row) {
  if (storage_ == Storage::plain && occupancy_.values == occupancy_.rows &&
      width_ == sizeof(Cell)) {
    write_rows(dataset_, type_, first_row, piece.count(), occupancy_.rows, piece.cells().data());
    block_start_ = first_row + piece.count();
  } else {
    write(piece, first_row, [](Cell cell) { return cell; });
  }
}

void DatasetWriter::clear_block() {
  specks_.clear();
  block_has_values_ = false;
  // The last chunk is stored whole, even where it reaches past the last row.
  if (storage_ == Storage::deflated ||
      (storage_ == Storage::plain && occupancy_.values < occupancy_.rows)) {
    // A fill value is eight bytes, or one byte repeated, so it serves for every width.
    char* const block = block_.data();
    const Cell fill = occupancy_.fill;
    for (std::size_t at = 0, end = block_rows_ * width_; at < end; at += sizeof fill) {
      std::memcpy(block + at, &fill, sizeof fill);
    }
  }
}

void DatasetWriter::finish_block() {
  const hsize_t start = block_start_;
  std::vector<char>& deflated = buffers_.deflated;
  if (storage_ == Storage::plain) {
    write_rows(dataset_, type_, start,
               std::min<std::uint64_t>(block_rows_, occupancy_.rows - start), occupancy_.rows,
               block_.data());
  } else if (block_has_values_) {
    if (storage_ == Storage::sparse) {
      deflate_specks(specks_, block_rows_, width_, occupancy_.fill.bits, deflated);
    } else {
      // libdeflate is twice as fast as the filter pipeline, and writes the same format.
      if (!buffers_.compressor) {
        buffers_.compressor.reset(libdeflate_alloc_compressor(kDeflateLevel));
      }
      deflated.resize(libdeflate_zlib_compress_bound(nullptr, block_rows_ * width_));
      deflated.resize(libdeflate_zlib_compress(buffers_.compressor.get(), block_.data(),
                                               block_rows_ * width_, deflated.data(),
                                               deflated.size()));
    }
    checked(H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, &start, deflated.size(), deflated.data()));
  }
  block_start_ += block_rows_;
  if (block_has_values_ && block_start_ < occupancy_.rows) {
    clear_block();
  }
}

void DatasetWriter::close() {
  while (block_start_ < occupancy_.rows) {
    finish_block();
  }
  dataset_.close();
}

}  // namespace coppice::hdf5
