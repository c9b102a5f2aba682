#pragma once

#include <memory>
#include <span>

#include "coppice/store/result_file.hpp"
#include "store/hdf5.hpp"

struct libdeflate_decompressor;

namespace coppice::hdf5 {

/// A numeric dataset, read a block at a time.
class DatasetReader {
 public:
  /// Throws Failure unless the dataset has so many rows.
  DatasetReader(hid_t group, const std::string& name, hid_t type, std::uint64_t rows);

  /// Rows within one block, as words of the type asked for. They last until the next call.
  template <class Word>
  std::span<const Word> read(std::uint64_t first, std::size_t count) {
    return {static_cast<const Word*>(read_bytes(first, count)), count};
  }

 private:
  const void* read_bytes(std::uint64_t first, std::size_t count);
  bool has_own_chunks() const;
  bool inflate_chunk(hsize_t start);

  Handle dataset_;
  hid_t type_;
  std::size_t width_;
  std::size_t block_rows_;
  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater_;
  Buffer<char> deflated_;
  Buffer<Cell> block_;
};

/// Throws Failure unless the dataset has so many rows.
Handle open_column(hid_t group, const std::string& name, std::uint64_t rows);

/// Runs `work`, and reports a Failure as damage.
template <class Work>
auto reading(const Work& work) {
  try {
    return work();
  } catch (const Failure& failure) {
    damaged_result(failure.what());
  }
}

}  // namespace coppice::hdf5
