#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "coppice/io/file.hpp"

namespace coppice {

/// Runs `work` on one part of a profile, and adds the part's name to any InputError from it.
void blaming_part(std::string_view name, const std::function<void()>& work);

/// Reads the files of a profile that is a folder, one at a time.
class ProfileFolder {
 public:
  explicit ProfileFolder(std::string_view path) : prefix_(std::string(path) + "/") {}

  /// Hands the bytes of a file to `parse`. An InputError gains the file's name.
  void read(const std::string& name, const std::function<void(std::string_view)>& parse);
  /// Whether the first bytes of a file hold this text; false if it cannot be read.
  bool has_mark(const std::string& name, std::string_view mark);

  /// Of the names and the bytes of all files read so far.
  std::uint64_t hash() const;

 private:
  std::string prefix_;
  FileReader file_;
  std::string digest_;
};

}  // namespace coppice
