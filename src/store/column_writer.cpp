#include "store/column_writer.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "store/strings.hpp"

namespace coppice::hdf5 {
namespace {

constexpr int kDeflateLevel = 1;
/// A column with a value in fewer than one of this many rows is always deflated.
constexpr std::uint64_t kSparse = 8;
/// Below this many rows, the index of a chunked dataset outweighs what it saves.
constexpr std::uint64_t kFewestChunked = 1024;

hid_t stored_type(Type type) {
  switch (type) {
    case Type::real:
      return H5T_NATIVE_DOUBLE;
    case Type::integer:
      return H5T_NATIVE_INT64;
    case Type::natural:
      return H5T_NATIVE_UINT64;
    case Type::boolean:
      return H5T_NATIVE_INT8;
    default:
      return H5T_NATIVE_INT32;
  }
}

}  // namespace

WriteBuffers::WriteBuffers() : compressor(nullptr, libdeflate_free_compressor) {}

DatasetWriter::DatasetWriter(hid_t group, const std::string& name, hid_t type, std::uint64_t rows,
                             Cell fill, bool deflate, std::vector<char>& block,
                             WriteBuffers& buffers)
    : type_(type),
      width_(H5Tget_size(type)),
      rows_(rows),
      block_rows_(std::min<std::uint64_t>(rows, kBlockRows)),
      fill_(fill),
      deflate_(deflate && rows >= kFewestChunked),
      block_(block),
      buffers_(buffers) {
  const Handle properties = timeless(H5P_DATASET_CREATE);
  if (deflate_) {
    const hsize_t chunk = block_rows_;
    checked(H5Pset_chunk(properties, 1, &chunk));
    checked(H5Pset_deflate(properties, kDeflateLevel));
    checked(H5Pset_fill_value(properties, type, &fill_));
  }
  dataset_ = Handle(
      H5Dcreate2(group, name.c_str(), type, space_of(rows), H5P_DEFAULT, properties, H5P_DEFAULT));
  block_.resize(std::max(block_.size(), block_rows_ * sizeof(Cell)));
  clear_block();
}

void DatasetWriter::clear_block() {
  // A fill value is eight bytes, or one byte repeated, so it serves for every width.
  for (std::size_t at = 0; at < block_rows_ * width_; at += sizeof fill_) {
    std::memcpy(block_.data() + at, &fill_, sizeof fill_);
  }
  block_has_values_ = false;
}

template <class Word, class Convert>
void DatasetWriter::write_as(const Column& piece, std::uint64_t first_row, Convert& convert) {
  const std::span<const Cell> cells = piece.cells();
  for (std::size_t index = 0; index < cells.size();) {
    while (first_row + piece.row_of(index) >= block_start_ + block_rows_) {
      finish_block();
    }
    char* const block = block_.data();
    const auto put = [&](std::size_t row, Cell cell) {
      const auto word = static_cast<Word>(convert(cell).bits);
      std::memcpy(block + row * sizeof word, &word, sizeof word);
    };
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
  if (width_ == sizeof(std::uint64_t)) {
    write_as<std::uint64_t>(piece, first_row, convert);
  } else if (width_ == sizeof(std::uint32_t)) {
    write_as<std::uint32_t>(piece, first_row, convert);
  } else {
    write_as<std::uint8_t>(piece, first_row, convert);
  }
}

void DatasetWriter::finish_block() {
  const hsize_t start = block_start_;
  const hsize_t count = std::min<std::uint64_t>(block_rows_, rows_ - start);
  if (!deflate_) {
    checked(H5Dwrite(dataset_, type_, space_of(count), slab_of(dataset_, start, count), H5P_DEFAULT,
                     block_.data()));
  } else if (block_has_values_) {
    // libdeflate is twice as fast as the filter pipeline, and writes the same format.
    if (!buffers_.compressor) {
      buffers_.compressor.reset(libdeflate_alloc_compressor(kDeflateLevel));
      buffers_.deflated.resize(libdeflate_zlib_compress_bound(nullptr, kBlockRows * sizeof(Cell)));
    }
    const std::size_t size =
        libdeflate_zlib_compress(buffers_.compressor.get(), block_.data(), block_rows_ * width_,
                                 buffers_.deflated.data(), buffers_.deflated.size());
    checked(H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, &start, size, buffers_.deflated.data()));
  }
  block_start_ += block_rows_;
  if (block_has_values_ && block_start_ < rows_) {
    clear_block();
  }
}

void DatasetWriter::close() {
  while (block_start_ < rows_) {
    finish_block();
  }
  dataset_.close();
}

ColumnWriter::ColumnWriter(hid_t table, const std::string& dataset, Type type, std::uint64_t rows,
                           std::uint64_t values, bool compress, WriteBuffers& buffers)
    : table_(table), dataset_(dataset), rows_(rows), text_(type) {
  const bool deflate = compress || values * kSparse < rows;
  const Cell missing = type == Type::real ? Cell::of_real(std::numeric_limits<double>::quiet_NaN())
                                          : Cell::of_integer(-1);
  values_.emplace(table, dataset, stored_type(type), rows, missing, deflate, buffers.values,
                  buffers);
  if (values < rows && (type == Type::integer || type == Type::natural)) {
    presence_.emplace(table, beside(kPresence), H5T_NATIVE_UINT8, rows, Cell{0}, deflate,
                      buffers.presence, buffers);
  }
}

std::string ColumnWriter::beside(const std::string& subgroup) const {
  if (!exists(table_, subgroup)) {
    create_group(table_, subgroup).close();
  }
  return subgroup + "/" + dataset_;
}

void ColumnWriter::write(const Column& piece) {
  if (piece.type() != text_.type()) {
    throw std::logic_error("the ranks disagree on the type of column " + dataset_);
  }
  if (piece.type() == Type::text && piece.size() == rows_ && piece.count() > 0) {
    // The entries of one dictionary differ already, and need only new numbers.
    text_.share_dictionary(piece);
    Buffer<Code> codes(piece.dictionary().size(), kNone);
    values_->write(piece, 0, [&](Cell cell) {
      if (codes[cell.id()] == kNone) {
        codes[cell.id()] = static_cast<Code>(order_.size());
        order_.push_back(cell.id());
      }
      return Cell{codes[cell.id()]};
    });
  } else if (piece.type() == Type::text) {
    values_->write(piece, rows_written_, Recoder(piece.dictionary(), text_));
  } else {
    values_->write(piece, rows_written_, [](Cell cell) { return cell; });
  }
  if (presence_) {
    presence_->write(piece, rows_written_, [](Cell /*cell*/) { return Cell{1}; });
  }
  rows_written_ += piece.size();
}

void ColumnWriter::close() {
  values_->close();
  if (presence_) {
    presence_->close();
  }
  if (text_.type() != Type::text) {
    return;
  }
  const Dictionary& dictionary = text_.dictionary();
  const Buffer<Code> order = order_.empty() ? identity_order(dictionary.size()) : std::move(order_);
  write_strings(table_, beside(kDictionaries), order.size(),
                [&](std::size_t code) { return dictionary.text(order[code]); });
  if (std::any_of(order.begin(), order.end(),
                  [&](Code code) { return dictionary.kind(code) != Kind::string; })) {
    write_strings(table_, beside(kKinds), order.size(),
                  [&](std::size_t code) { return name_of(dictionary.kind(order[code])); });
  }
}

}  // namespace coppice::hdf5
