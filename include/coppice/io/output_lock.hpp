#pragma once

#include <optional>
#include <string>

#include "coppice/io/file.hpp"

namespace coppice {

/// Lets one job at a time work towards an output file. The system holds the lock, so it ends with
/// the process, however that ends.
class OutputLock {
 public:
  /// Waits, saying so, while another job has the lock. If the last holder was killed, removes the
  /// temporary files that it left.
  explicit OutputLock(const std::string& target);
  OutputLock(const OutputLock&) = delete;
  OutputLock& operator=(const OutputLock&) = delete;
  ~OutputLock();

  /// Throws OutputError if the target has been replaced since the lock was taken. This is what
  /// protects it on file systems whose locks do not reach from one node to another.
  void check_unchanged() const;

 private:
  /// False if the lock file was removed meanwhile.
  bool try_taking();

  std::string target_;
  std::string path_;
  Descriptor file_;
  std::optional<FileStatus> target_status_;
};

}  // namespace coppice
