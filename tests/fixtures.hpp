#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "coppice/core/column.hpp"

namespace coppice {

/// A new folder, removed with all in it.
class ScratchFolder {
 public:
  ScratchFolder() : path_(std::filesystem::temp_directory_path() / "coppice-test-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) {
      throw std::runtime_error("cannot make " + path_);
    }
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories(std::filesystem::path(*this / name).parent_path());
    std::ofstream(*this / name, std::ios::binary) << content;
    return *this / name;
  }

 private:
  std::string path_;
};

/// Every row as text; "-" where it is missing.
inline std::vector<std::string> texts_of(const Column& column) {
  std::vector<std::string> texts(column.size(), "-");
  for (std::size_t index = 0; index < column.count(); ++index) {
    texts[column.row_of(index)] = column.text_of(column.cells()[index]);
  }
  return texts;
}

}  // namespace coppice
