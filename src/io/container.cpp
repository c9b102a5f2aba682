#include "coppice/io/container.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <optional>

#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"
#include "io/extent_reader.hpp"
#include "io/gzip.hpp"

namespace coppice {
namespace {

constexpr std::size_t kBlock = std::size_t{64} << 10U;
constexpr std::int64_t kTarBlock = 512;

[[noreturn]] void damaged(std::string_view reason) {
  throw InputError(fmt::format(
      "it is cut short or damaged ({}); read it again once it is complete, or restore it", reason));
}

bool is_tar(std::string_view head) {
  constexpr std::size_t kMagic = 257;
  return head.size() > kMagic && head.substr(kMagic).starts_with("ustar");
}

/// libarchive gives names in the thread's locale, and has none for those that it cannot spell.
class Utf8Locale {
 public:
  Utf8Locale() {
    static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    former_ = ::uselocale(utf8);
  }
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() { ::uselocale(former_); }

 private:
  locale_t former_;
};

}  // namespace

bool is_compressed(std::string_view head) {
  using namespace std::string_view_literals;
  // pzstd starts with a frame that is to be skipped.
  const bool is_skippable =
      head.size() > 4 && (head[0] & 0xF0) == 0x50 && head.substr(1, 3) == "\x2A\x4D\x18";
  return is_gzip(head) || is_skippable || head.starts_with("\x28\xB5\x2F\xFD") ||
         head.starts_with("\xFD\x37zXZ\0"sv) ||
         (head.starts_with("BZh") && head.size() > 10 && head.substr(4, 6) == "1AY&SY");
}

bool is_plain_archive(std::string_view head) { return head.starts_with("PK\3\4") || is_tar(head); }

std::string_view without_compression_ending(std::string_view name) {
  for (const std::string_view ending : {".gz", ".zst", ".xz", ".bz2"}) {
    if (name.ends_with(ending)) {
      return name.substr(0, name.size() - ending.size());
    }
  }
  return name;
}

bool has_archive_ending(std::string_view path) {
  const std::string whole = lowered(file_name(path));
  const std::string_view name = without_compression_ending(whole);
  return !name.starts_with('.') &&
         (name.ends_with(".tar") || name.ends_with(".tgz") || name.ends_with(".zip"));
}

class Container::State {
 public:
  State() : archive_(archive_read_new(), archive_read_free) {
    for (const auto support : {archive_read_support_filter_zstd, archive_read_support_filter_xz,
                               archive_read_support_filter_bzip2, archive_read_support_format_tar,
                               archive_read_support_format_zip, archive_read_support_format_raw,
                               archive_read_support_format_empty}) {
      support(archive_.get());
    }
    // Otherwise `cat a.tar b.tar` would end, without a word, after the first.
    archive_read_set_format_option(archive_.get(), "tar", "read_concatenated_archives", "1");
    archive_read_set_format_option(archive_.get(), "zip", "mac-ext", nullptr);
  }

  void open_file(const std::string& path, std::vector<Extent> extents) {
    packed_size_ = file_.status(path).size;
    file_.open(path);
    const std::string_view head = file_.read(kTarBlock);
    if (is_gzip(head)) {
      file_.open(path);
      open_gzip([this] { return file_.read_next(kBlock); });
    } else if (is_tar(head) && !is_compressed(head) && !head.starts_with("PK\3\4")) {
      is_excerpt_ = !extents.empty();
      tar_.emplace(path, is_excerpt_ ? std::move(extents) : std::vector<Extent>{{0, packed_size_}});
      archive_read_set_skip_callback(archive_.get(), [](archive*, void* self, la_int64_t size) {
        return static_cast<la_int64_t>(static_cast<State*>(self)->tar_->skip(size));
      });
      open_stream();
    } else {
      check(archive_read_open_filename(archive_.get(), path.c_str(), kBlock));
    }
  }

  void open_bytes(std::string_view bytes) {
    packed_size_ = bytes.size();
    if (is_gzip(bytes)) {
      open_gzip([bytes]() mutable {
        const std::string_view block = bytes.substr(0, kBlock);
        bytes.remove_prefix(block.size());
        return block;
      });
    } else {
      check(archive_read_open_memory(archive_.get(), bytes.data(), bytes.size()));
    }
  }

  bool next() {
    const Utf8Locale locale;
    // The rest of a lone compressed file is not worth unpacking just for its checksum.
    while (format() != ARCHIVE_FORMAT_RAW && !is_blank_) {
      archive_entry* entry = nullptr;
      done_ = 0;
      if (check(archive_read_next_header(archive_.get(), &entry)) == ARCHIVE_EOF) {
        check_end();
        is_blank_ = !has_headers_;
        return is_blank_;
      }
      has_headers_ = true;
      const char* path = archive_entry_pathname(entry);
      name = format() == ARCHIVE_FORMAT_RAW ? "" : path != nullptr ? path : "?";
      name.erase(0, name.starts_with("./") ? 2 : 0);
      declared_size_ = archive_entry_size(entry);
      // No checksum covers the type of a zip's member, so one that has content is not passed over.
      const auto type = archive_entry_filetype(entry);
      if (format() == ARCHIVE_FORMAT_ZIP && declared_size_ > 0
              ? type != AE_IFLNK
              : type == AE_IFREG && archive_entry_hardlink(entry) == nullptr) {
        return true;
      }
    }
    return false;
  }

  std::size_t read(Buffer<char>& into, std::size_t most) {
    const std::size_t start = into.size();
    for (la_ssize_t count = 1; count > 0 && into.size() - start < most && !is_blank_;) {
      const std::size_t filled = into.size();
      const std::size_t wanted = filled + std::min(most - (filled - start), kBlock);
      if (wanted > into.capacity() && wanted > (start + most) / 4) {
        into.reserve(start + most);  // Doubling would take up to three times as much.
      }
      into.resize(wanted);
      count = archive_read_data(archive_.get(), into.data() + filled, into.size() - filled);
      into.resize(filled + std::max<la_ssize_t>(count, 0));
      if (count < 0 && count != ARCHIVE_FATAL && format() == ARCHIVE_FORMAT_ZIP) {
        throw MemberError(fmt::format("it cannot be unpacked ({}); pack it again", reason()));
      }
      if (count < 0) {
        damaged(reason());
      }
    }
    done_ += into.size() - start;
    return into.size() - start;
  }

  std::size_t read_rest(Buffer<char>& into) {
    constexpr std::uint64_t kMebibyte = 1U << 20U;
    const std::uint64_t limit = std::clamp(packed_size_ * 200, 256 * kMebibyte, 4096 * kMebibyte);
    const std::size_t size = declared_size_ > limit ? 0 : read(into, limit + 1 - done_);
    if (std::max(declared_size_, done_) > limit) {
      throw MemberError(fmt::format(
          "unpacked, it is larger than the limit of {} MiB; if it is sound, unpack it first",
          limit / kMebibyte));
    }
    return size;
  }

  std::uint64_t position() const { return archive_read_header_position(archive_.get()); }

  std::string name;

 private:
  /// libarchive's own gzip filter does not check the checksum.
  void open_gzip(GzipReader::Source source) {
    gzip_.emplace(std::move(source));
    open_stream();
  }

  void open_stream() {
    const auto read = [](archive* archive, void* self, const void** block) -> la_ssize_t {
      try {
        State& state = *static_cast<State*>(self);
        const std::string_view bytes = state.gzip_ ? state.gzip_->next() : state.tar_->next();
        *block = bytes.data();
        return std::ssize(bytes);
      } catch (const std::exception& error) {
        static_cast<State*>(self)->stream_failure_ = error.what();
        archive_set_error(archive, EIO, "%s", error.what());
        return ARCHIVE_FATAL;
      }
    };
    archive_read_set_read_callback(archive_.get(), read);
    archive_read_set_callback_data(archive_.get(), this);
    check(archive_read_open1(archive_.get()));
  }

  int format() const { return archive_format(archive_.get()) & ARCHIVE_FORMAT_BASE_MASK; }

  std::string reason() const {
    const char* text = archive_error_string(archive_.get());
    return !stream_failure_.empty() ? stream_failure_ : text != nullptr ? text : "no reason given";
  }

  int check(int status) const {
    if (status < ARCHIVE_WARN || status == ARCHIVE_RETRY || !stream_failure_.empty()) {
      damaged(reason());
    }
    return status;
  }

  /// libarchive takes a tar archive that is cut between two members for a whole one.
  void check_end() const {
    if (format() == ARCHIVE_FORMAT_TAR && !is_excerpt_ &&
        archive_filter_bytes(archive_.get(), 0) - archive_read_header_position(archive_.get()) <
            kTarBlock) {
      damaged("it has no end mark");
    }
  }

  std::uint64_t packed_size_ = 0;
  std::uint64_t declared_size_ = 0;  // Of the member; 0 if it does not say.
  std::uint64_t done_ = 0;
  bool has_headers_ = false;
  bool is_blank_ = false;  // Nothing, or only zeros: that counts as one empty member.
  FileReader file_;
  std::optional<GzipReader> gzip_;
  std::optional<ExtentReader> tar_;
  bool is_excerpt_ = false;
  std::string stream_failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

Container::Container(std::unique_ptr<State> state) : state_(std::move(state)) {}
Container::Container(Container&& other) noexcept = default;
Container& Container::operator=(Container&& other) noexcept = default;
Container::~Container() = default;

Container Container::of_file(const std::string& path, std::vector<Extent> extents) {
  auto state = std::make_unique<State>();
  state->open_file(path, std::move(extents));
  return Container(std::move(state));
}

Container Container::of_bytes(std::string_view bytes) {
  auto state = std::make_unique<State>();
  state->open_bytes(bytes);
  return Container(std::move(state));
}

bool Container::next() { return state_->next(); }

const std::string& Container::name() const { return state_->name; }

std::uint64_t Container::position() const { return state_->position(); }

std::size_t Container::read(Buffer<char>& into, std::size_t most) {
  return state_->read(into, most);
}

std::size_t Container::read_rest(Buffer<char>& into) { return state_->read_rest(into); }

}  // namespace coppice
