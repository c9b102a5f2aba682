#include "cli/heap.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace coppice {

void tune_heap() {
#ifdef __GLIBC__
  constexpr int kMebibyte = 1 << 20;
  mallopt(M_MMAP_THRESHOLD, 32 * kMebibyte);
  mallopt(M_TRIM_THRESHOLD, 128 * kMebibyte);
  mallopt(M_TOP_PAD, 64 * kMebibyte);
  char* const old_end = static_cast<char*>(sbrk(0));
  void* volatile growth = std::malloc(kMebibyte);
  char* const start = old_end + -reinterpret_cast<std::uintptr_t>(old_end) % getpagesize();
  if (const char* end = static_cast<char*>(sbrk(0)); end > start) {
    madvise(start, end - start, MADV_HUGEPAGE);
  }
  std::free(growth);
  mallopt(M_TOP_PAD, 4 * kMebibyte);
#endif
}

}  // namespace coppice
