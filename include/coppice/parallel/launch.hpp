#pragma once

#include "coppice/parallel/communicator.hpp"

namespace coppice {

/// MPI for the length of a program. It starts MPI only if a launcher started several processes and
/// the host has not done so, and stops only what it started. COPPICE_MPI=on or off overrides the
/// search for a launcher.
class Launch {
 public:
  /// Throws Error if the launcher does not match the MPI library.
  Launch();
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch();

  const Communicator& world() const { return world_; }

  /// Whether this process is the launcher's first, or alone. Needs no MPI.
  static bool is_first_process();

  /// For a rank that failed: waits some seconds for all others to fail too. If they do not, they
  /// may be waiting for this one, and only `abort` ends them.
  bool all_failed() const;
  [[noreturn]] void abort(int status) const;

 private:
  bool started_mpi_ = false;
  Communicator world_;
};

}  // namespace coppice
