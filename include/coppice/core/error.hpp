#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace coppice {

/// A failure that the user can mend. Its message says what is wrong and what to do.
/// Faults in coppice's own logic are `std::logic_error` instead.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Wrong arguments or a wrong job.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Input that cannot be read. Readers give the cause and the line; their caller knows the file.
class InputError : public Error {
 public:
  explicit InputError(const std::string& cause, std::uint64_t line = 0)
      : Error(cause), line_(line) {}

  /// Counted from 1; 0 if no line is to blame.
  std::uint64_t line() const { return line_; }

 private:
  std::uint64_t line_;
};

/// Output that cannot be written.
class OutputError : public Error {
 public:
  using Error::Error;
};

/// What to tell the user about `std::bad_alloc`.
inline constexpr const char* kOutOfMemory =
    "out of memory; give the job more memory, or more ranks on more nodes";

}  // namespace coppice
