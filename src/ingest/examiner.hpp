#pragma once

#include <string>
#include <vector>

#include "coppice/ingest/input.hpp"
#include "coppice/io/file.hpp"
#include "ingest/entry.hpp"

namespace coppice {

/// Takes entries one step further: a path to what it is, a folder to its contents.
class Examiner {
 public:
  /// Adds to `found` or, if the entry leads nowhere, to `leftovers`.
  void examine(Entry entry);

  std::vector<Entry> found;
  Leftovers leftovers;

 private:
  void list(const Entry& folder);
  void take_profile(const Entry& folder, std::vector<std::string>& names);
  void resolve(Entry& entry);
  bool identify(Entry& entry);
  void pass_over(const Entry& entry, const std::string& cause);

  FileReader reader_;
  std::string folder_;
  std::string resolved_folder_;
};

}  // namespace coppice
