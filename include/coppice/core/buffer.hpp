#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace coppice {

void* allocate_bulk(std::size_t bytes);
void free_bulk(void* memory, std::size_t bytes) noexcept;

/// Leaves new elements uninitialised, and takes large blocks from huge pages where it can.
template <class T>
struct BulkAllocator {
  using value_type = T;

  BulkAllocator() = default;
  template <class U>
  explicit BulkAllocator(const BulkAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_bulk(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) { free_bulk(memory, count * sizeof(T)); }

  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
  template <class U, class From>
  void construct(U* place, From&& value) {
    ::new (static_cast<void*>(place)) U(std::forward<From>(value));
  }

  bool operator==(const BulkAllocator&) const = default;
};

/// A vector for bulk data. `Buffer<T>(n)` and `resize(n)` do not zero; pass a value to fill.
template <class T>
using Buffer = std::vector<T, BulkAllocator<T>>;

}  // namespace coppice
