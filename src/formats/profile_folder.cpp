#include "formats/profile_folder.hpp"

#include "coppice/core/error.hpp"
#include "coppice/core/hash.hpp"
#include "coppice/core/text.hpp"

namespace coppice {

void blaming_part(std::string_view name, const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    const std::string line = error.line() > 0 ? ":" + std::to_string(error.line()) : "";
    throw InputError(printable(name) + line + ": " + error.what());
  }
}

void ProfileFolder::read(const std::string& name,
                         const std::function<void(std::string_view)>& parse) {
  constexpr std::uint64_t kMaxFileSize = std::uint64_t{16} << 30U;
  blaming_part(name, [&] {
    const std::string path = prefix_ + name;
    FileStatus status = file_.status(path);
    status = status.type == FileType::link ? file_.status(resolved_path(path)) : status;
    if (status.type != FileType::regular || status.size > kMaxFileSize) {
      throw InputError("it is no regular file, or is larger than the limit of 16 GiB");
    }
    file_.open(path);
    const std::string_view bytes = file_.read(status.size);
    digest_ += name + "=" + std::to_string(hash_bytes(bytes)) + "\n";
    parse(bytes);
  });
}

bool ProfileFolder::has_mark(const std::string& name, std::string_view mark) {
  constexpr std::size_t kSearched = 512;
  try {
    file_.open(prefix_ + name);
    return file_.read(kSearched).find(mark) != std::string_view::npos;
  } catch (const InputError&) {
    return false;
  }
}

std::uint64_t ProfileFolder::hash() const { return hash_bytes(digest_); }

}  // namespace coppice
