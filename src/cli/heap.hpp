#pragma once

namespace coppice {

/// Sets glibc's allocator up for columns, which are freed and made in turn: it keeps freed memory,
/// and its first megabytes are huge pages. Faulting pages in is otherwise a fifth of a small job.
/// This is the program's choice, not the library's.
void tune_heap();

}  // namespace coppice
