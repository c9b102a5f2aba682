#pragma once

#include <string>

#include "coppice/io/file.hpp"

namespace coppice {

/// A file that is written under a temporary name beside its target and then renamed, so that the
/// target is always the old file or the whole new one. Throws OutputError.
class PendingFile {
 public:
  /// Creates the temporary file, with the permissions of the target. A link is followed.
  explicit PendingFile(const std::string& target);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  /// Removes the temporary file unless it was committed.
  ~PendingFile();

  /// The file that `target` leads to.
  static std::string final_target(const std::string& target);
  /// How the names of the hidden files beside a final target start.
  static std::string prefix_for(const std::string& target);
  /// Removes the temporary files of a final target that nobody is writing.
  static void remove_leftovers(const std::string& target);

  const std::string& target() const { return target_; }
  const std::string& temporary_path() const { return temporary_; }

  /// Starts moving what is written so far to the disk, so that `commit` waits less.
  void start_syncing();
  /// Syncs the file and gives it the name of the target.
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string target_;
  std::string temporary_;
  Descriptor file_;
};

}  // namespace coppice
