#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "coppice/core/arrange.hpp"
#include "coppice/core/table.hpp"
#include "coppice/parallel/transport.hpp"

namespace coppice {

/// The ranks of a run. All functions but the first four are collective: every rank calls them, in
/// the same order, from one thread. serialize.hpp adds collectives on any serializable type.
class Communicator {
 public:
  /// One process, without MPI.
  Communicator() = default;
  explicit Communicator(std::shared_ptr<Transport> transport);

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }
  /// Only if `size()` is above 1.
  Transport& transport() const { return *transport_; }

  /// Runs work that may fail on some ranks only, and that is not collective. If it throws on any,
  /// all throw the error of the lowest.
  void together(const std::function<void()>& work) const;
  /// As `together`, on rank 0 alone.
  void on_root(const std::function<void()>& work) const;

  /// Gives every rank the bytes of rank 0.
  void broadcast(Bytes& bytes) const;
  /// A tree reduction to rank 0, with lower ranks always on the left: a rank absorbs what others
  /// packed, then packs its own state once.
  void reduce(const std::function<Bytes()>& pack, const std::function<void(Bytes)>& absorb) const;

  /// Element by element; every rank gets the result.
  void sum(std::span<std::uint64_t> values) const;
  std::uint64_t sum(std::uint64_t value) const;
  void bitwise_or(std::span<std::uint8_t> values) const;
  bool any(bool value) const;
  /// Every rank's value.
  std::vector<std::uint64_t> all_gather(std::uint64_t value) const;

  /// All ranks' rows, in rank order, on every rank.
  Column all_gather(Column column) const;
  Table all_gather(Table table) const;
  /// All ranks' rows on rank 0; no rows elsewhere.
  Table gather(Table table) const;
  /// Sends rows [cuts[r], cuts[r + 1]) to each rank r; returns what arrived, in rank order.
  Column exchange(const Column& column, std::span<const Row> cuts) const;
  Buffer<std::uint32_t> exchange(std::span<const std::uint32_t> ids,
                                 std::span<const Row> cuts) const;
  /// Hands all ranks' rows to `take` on rank 0, in order and in pieces of bounded size.
  /// `take` must not throw.
  void stream(const Column& column, const std::function<void(const Column&)>& take) const;

 private:
  std::shared_ptr<Transport> transport_;
  int rank_ = 0;
  int size_ = 1;
};

/// Runs `work` on threads that pose as the ranks of one communicator. For tests and for hosts
/// without MPI. Rethrows the exception of the lowest rank that threw one. Results as inputs then
/// need a thread-safe HDF5.
void run_on_local_ranks(int ranks, const std::function<void(const Communicator&)>& work);

}  // namespace coppice
