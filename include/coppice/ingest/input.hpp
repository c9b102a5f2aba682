#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include "coppice/formats/format.hpp"

namespace coppice {

/// A file, a folder, a glob, `@LIST` or an earlier result.
struct Input {
  std::string text;
  std::string folder;       ///< What a relative `text` starts from; empty for the working one.
  std::uint32_t group = 0;  ///< The caller's own number, handed back for each profile.
};

/// What to do about a file that cannot be read.
enum class OnError : std::uint8_t { report, skip, fail };

struct IngestOptions {
  ReadOptions read;
  OnError on_error = OnError::report;
  /// A result to update, which need not exist yet: its profiles stay, and the files that it has
  /// read are not opened again unless they have changed.
  std::string updated;
  /// In an update, drops the profiles that are no longer in the inputs' files.
  bool prune = false;
  /// Reads only the files whose paths hash to `part`, of `parts`, which may be none at all.
  std::uint64_t part = 0;
  std::uint64_t parts = 1;
  /// Called now and then on rank 0, on the calling thread, with the share of its bytes read.
  std::function<void(double)> progress;
};

/// A file that contributes nothing, and why.
struct Rejection {
  std::string path;
  std::uint64_t line = 0;  ///< 0 if no line is to blame.
  std::string cause;

  bool operator==(const Rejection&) const = default;
  bool operator<(const Rejection& other) const {
    return std::tie(path, line, cause) < std::tie(other.path, other.line, other.cause);
  }
  /// `path:line: cause`, safe to print.
  std::string message() const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& path& line& cause;
  }
};

/// How many things of one kind were passed over, and the first few by name.
struct Tally {
  std::uint64_t count = 0;
  std::vector<std::string> examples;

  void add(const std::string& name);
  void add(const Tally& other);
  /// The examples, and how many more there are.
  std::string listed() const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& count& examples;
  }
};

/// What was met on the way and gave no profile.
struct Leftovers {
  std::vector<Rejection> rejected;
  Tally skipped;      ///< No profiles.
  Tally repeated;     ///< Reached more than once.
  Tally unreachable;  ///< Rejected, and perhaps a folder of profiles.

  void add(Leftovers other);

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& rejected& skipped& repeated& unreachable;
  }
};

}  // namespace coppice
