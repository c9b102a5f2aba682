#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coppice/ingest/input.hpp"
#include "coppice/io/file.hpp"
#include "ingest/entry.hpp"

namespace coppice {

/// Takes entries one step further: a path to what it is, a folder to its contents.
class Examiner {
 public:
  /// If it `may_guess`, it leaves it to the reader to examine most small Caliper files.
  explicit Examiner(bool may_guess) : may_guess_(may_guess) {}

  /// Adds to `found` or, if the entry leads nowhere, to `leftovers`.
  void examine(Entry entry);

  std::vector<Entry> found;
  Leftovers leftovers;

 private:
  void list(const Entry& folder);
  void take_profile(const Entry& folder, std::vector<Listed>& contents);
  std::optional<std::uint64_t> usual_size(const std::string& path);
  void resolve(Entry& entry);
  bool identify(Entry& entry);
  void pass_over(const Entry& entry, const std::string& cause);

  bool may_guess_;
  FileReader reader_;
  std::string folder_;
  std::string resolved_folder_;
};

}  // namespace coppice
