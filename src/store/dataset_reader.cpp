#include "store/dataset_reader.hpp"

#include <fmt/core.h>
#include <libdeflate.h>

#include <algorithm>

#include "coppice/core/text.hpp"

namespace coppice::hdf5 {

Handle open_column(hid_t group, const std::string& name, std::uint64_t rows) {
  Handle dataset(H5Dopen2(group, name.c_str(), H5P_DEFAULT));
  if (length_of(dataset) != rows) {
    throw Failure(fmt::format("the column {} has the wrong length", in_quotes(name)));
  }
  return dataset;
}

DatasetReader::DatasetReader(hid_t group, const std::string& name, hid_t type, std::uint64_t rows)
    : dataset_(open_column(group, name, rows)),
      type_(type),
      width_(H5Tget_size(type)),
      block_rows_(std::min<std::uint64_t>(rows, kBlockRows)),
      inflater_(nullptr, libdeflate_free_decompressor),
      block_(block_rows_) {
  if (rows >= kFewestChunked && has_own_chunks()) {
    inflater_.reset(libdeflate_alloc_decompressor());
  }
}

/// Whether it is stored as DatasetWriter deflates; `h5repack` may have chosen otherwise.
bool DatasetReader::has_own_chunks() const {
  const Handle properties(H5Dget_create_plist(dataset_));
  hsize_t chunk = 0;
  return H5Pget_layout(properties) == H5D_CHUNKED && H5Pget_chunk(properties, 1, &chunk) == 1 &&
         chunk == block_rows_ && H5Pget_nfilters(properties) == 1 &&
         H5Pget_filter2(properties, 0, nullptr, nullptr, nullptr, 0, nullptr, nullptr) ==
             H5Z_FILTER_DEFLATE &&
         H5Tequal(Handle(H5Dget_type(dataset_)), type_) > 0;
}

/// Ten times as fast as HDF5's filter on mostly empty chunks. False if the chunk is not there, or
/// not as expected.
bool DatasetReader::inflate_chunk(hsize_t start) {
  const std::size_t bytes = block_rows_ * width_;
  hsize_t stored = 0;
  if (H5Dget_chunk_storage_size(dataset_, &start, &stored) < 0 || stored == 0 ||
      stored > 2 * bytes) {
    return false;
  }
  deflated_.resize(stored);
  std::uint32_t skipped_filters = 0;
#if H5_VERSION_GE(2, 0, 0)
  std::size_t room = deflated_.size();
  checked(H5Dread_chunk2(dataset_, H5P_DEFAULT, &start, &skipped_filters, deflated_.data(), &room));
#else
  checked(H5Dread_chunk(dataset_, H5P_DEFAULT, &start, &skipped_filters, deflated_.data()));
#endif
  return skipped_filters == 0 &&
         libdeflate_zlib_decompress(inflater_.get(), deflated_.data(), deflated_.size(),
                                    block_.data(), bytes, nullptr) == LIBDEFLATE_SUCCESS;
}

const void* DatasetReader::read_bytes(std::uint64_t first, std::size_t count) {
  const std::size_t lead = first % block_rows_;
  if (inflater_ && inflate_chunk(first - lead)) {
    return reinterpret_cast<const char*>(block_.data()) + lead * width_;
  }
  checked(H5Dread(dataset_, type_, space_of(count), slab_of(dataset_, first, count), H5P_DEFAULT,
                  block_.data()));
  return block_.data();
}

}  // namespace coppice::hdf5
