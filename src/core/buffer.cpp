#include "coppice/core/buffer.hpp"

#include <sys/mman.h>

#include <cstdint>

namespace coppice {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

}  // namespace

void* allocate_bulk(std::size_t bytes) {
  void* memory = ::operator new(bytes);
#ifdef MADV_HUGEPAGE
  // Faulting memory in page by page costs more than filling it.
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(memory) % kHugePage;
  if (bytes >= lead + kHugePage) {
    madvise(static_cast<char*>(memory) + lead, (bytes - lead) / kHugePage * kHugePage,
            MADV_HUGEPAGE);
  }
#endif
  return memory;
}

void free_bulk(void* memory, std::size_t /*bytes*/) noexcept { ::operator delete(memory); }

}  // namespace coppice
