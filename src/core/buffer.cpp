#include "coppice/core/buffer.hpp"

#include <sys/mman.h>

#include <cstdint>

namespace coppice {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;
/// The kernel copies faster to and from whole cache lines.
constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kSmallestAligned = 4096;

}  // namespace

void* allocate_bulk(std::size_t bytes) {
  if (bytes < kSmallestAligned) {
    return ::operator new(bytes);
  }
  // Aligned by hand: glibc's aligned blocks do not fit the holes that their like leave behind.
  auto* const block = static_cast<char*>(::operator new(bytes + kCacheLine));
  char* const memory = block + kCacheLine - reinterpret_cast<std::uintptr_t>(block) % kCacheLine;
  memory[-1] = static_cast<char>(memory - block);
#ifdef MADV_HUGEPAGE
  // Faulting memory in page by page costs more than filling it.
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(memory) % kHugePage;
  if (bytes >= lead + kHugePage) {
    madvise(memory + lead, (bytes - lead) / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
  return memory;
}

void free_bulk(void* memory, std::size_t bytes) noexcept {
  auto* const start = static_cast<char*>(memory);
  ::operator delete(bytes < kSmallestAligned ? start : start - start[-1]);
}

}  // namespace coppice
