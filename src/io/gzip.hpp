#pragma once

#include <zlib.h>

#include <functional>
#include <string_view>

#include "coppice/core/buffer.hpp"

namespace coppice {

inline bool is_gzip(std::string_view head) { return head.starts_with("\x1F\x8B"); }

/// Unpacks a gzip stream of any number of parts, and checks each part's checksum.
class GzipReader {
 public:
  /// Gives the next compressed bytes; none at the end.
  using Source = std::function<std::string_view()>;

  explicit GzipReader(Source source);
  GzipReader(const GzipReader&) = delete;
  GzipReader& operator=(const GzipReader&) = delete;
  ~GzipReader() { inflateEnd(&stream_); }

  /// The next unpacked bytes; none at the end. Throws InputError with zlib's reason.
  std::string_view next();

 private:
  Source source_;
  z_stream stream_{};
  Buffer<char> block_ = Buffer<char>(std::size_t{64} << 10U);
  bool is_between_parts_ = false;
};

}  // namespace coppice
