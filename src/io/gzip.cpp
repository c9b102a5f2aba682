#include "io/gzip.hpp"

#include "coppice/core/error.hpp"

namespace coppice {

GzipReader::GzipReader(Source source) : source_(std::move(source)) {
  constexpr int kGzipWrapper = 16;
  if (inflateInit2(&stream_, MAX_WBITS + kGzipWrapper) != Z_OK) {
    throw std::bad_alloc();
  }
}

std::string_view GzipReader::next() {
  stream_.next_out = reinterpret_cast<Bytef*>(block_.data());
  stream_.avail_out = static_cast<uInt>(block_.size());
  while (stream_.avail_out > 0) {
    if (stream_.avail_in == 0) {
      const std::string_view input = source_();
      stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
      stream_.avail_in = static_cast<uInt>(input.size());
    }
    if (is_between_parts_ && stream_.avail_in == 0) {
      break;
    }
    if (is_between_parts_ && *stream_.next_in == 0) {  // Tape archivers pad with zeros.
      ++stream_.next_in;
      --stream_.avail_in;
      continue;
    }
    const int status = inflate(&stream_, Z_NO_FLUSH);
    is_between_parts_ = status == Z_STREAM_END;
    if (is_between_parts_) {
      inflateReset(&stream_);
    } else if (status != Z_OK) {
      throw InputError(stream_.msg != nullptr ? stream_.msg : "the compressed data ends early");
    }
  }
  return {block_.data(), block_.size() - stream_.avail_out};
}

}  // namespace coppice
