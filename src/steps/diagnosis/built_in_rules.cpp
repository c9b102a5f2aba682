// The rules that tell runtime libraries from a user's code, in the form of a user's own.
// The first rule that names a function wins; failing that, the first that names its module.

#include "steps/diagnosis/rules.hpp"

namespace coppice {

std::string_view built_in_rules() {
  return R"toml(
[[rule]]
family = "unknown"
class = "unknown"
functions = ["[Others]", "[Unknown*", "[unknown]", "[Outside any*", "[Skipped stack*",
  "<unknown*", "??"]

[[rule]]
family = "user"
class = "user"
functions = ["*._omp_fn.*", "*$omp$*", "*omp_outlined*"]

[[rule]]
family = "library"
class = "user"
serves_caller = true
functions = ["memcpy", "memmove", "memset", "memcmp", "memchr", "__mem*", "__str*", "strlen",
  "strcmp", "*intel_*mem*"]
modules = ["libm", "libmvec", "libimf", "libsvml", "libblas", "liblapack", "libopenblas*",
  "libmkl_*", "libfftw*", "libstdc++", "libc++", "libgfortran"]

[[rule]]
family = "OpenMP"
class = "waiting"
advice = """Threads wait at barriers or locks: shorten the serial parts, try schedule(dynamic), \
  or use fewer threads."""
functions = ["__kmp_wait*", "kmp_flag*", "__kmp_*barrier*", "__kmpc_barrier", "__kmp_yield",
  "__kmpc_critical*", "__kmp_acquire_*", "__kmp_x86_pause", "gomp_*barrier_wait*", "do_spin",
  "do_wait", "GOMP_barrier*", "gomp_mutex_lock_slow", "GOMP_critical_*", "!$omp *barrier*",
  "OpenMP_Sync_Region*", "OpenMP_Mutex_Acquire*", "__kmp_hardware_timestamp"]

[[rule]]
family = "OpenMP"
class = "overhead"
advice = """Use fewer and larger parallel regions, larger chunks, and reductions in place of \
  atomics. A runtime without symbols shows its waiting here too."""
functions = ["__kmp_*", "__kmpc_*", "GOMP_*", "gomp_*", "[OpenMP *", "OpenMP_Thread_Type_*"]
modules = ["libiomp5*", "libomp", "libgomp", "vcomp*"]

[[rule]]
family = "TBB"
class = "waiting"
advice = "Workers find no tasks: run a larger problem, or use fewer threads."
functions = ["*machine_pause", "*atomic_backoff::*", "*receive_or_steal_task", "*spin_mutex::*"]

[[rule]]
family = "TBB"
class = "overhead"
advice = "Raise the grain size, or start fewer and larger parallel loops."
functions = ["[TBB Scheduler*", "[TBB Dispatch*", "[TBB worker]", "tbb::*market::*",
  "tbb::*arena::*", "tbb::*r1::*"]
modules = ["libtbb", "tbb", "tbb12"]

[[rule]]
family = "MPI"
class = "waiting"
advice = """Ranks wait for each other: balance their work, remove barriers, or overlap messages \
  with computation."""
functions = ["MPI_Barrier", "MPI_Wait*", "MPI_Test*", "MPI_Probe", "MPI_Iprobe", "mpi_barrier_*",
  "mpi_wait*_", "mpi_test*_", "opal_progress", "MPIDI_*progress*", "MPID*_Progress*",
  "ucp_worker_progress", "ucs_event_set_wait"]

[[rule]]
family = "MPI"
class = "overhead"
advice = "This is the cost of starting and ending MPI: profile a longer run."
functions = ["MPI_Init", "MPI_Init_thread", "MPI_Finalize", "mpi_init_", "mpi_finalize_"]

[[rule]]
family = "MPI"
class = "overhead"
advice = """These calls both transfer and wait: send fewer and larger messages, and check the \
  balance of the ranks."""
functions = ["MPI_*", "mpi_*_", "MPIR_*", "MPID*_*", "ompi_*", "opal_*", "mca_*", "ucp_*", "uct_*",
  "psm_*", "psm2_*"]
modules = ["libmpi", "libmpi_*", "libmpich*", "libmpifort", "libopen-pal", "libopen-rte", "mca_*",
  "libfabric", "libucs", "libucp", "libuct*", "libpsm2", "libmlx5*", "libibverbs", "libpmix",
  "impi", "msmpi"]

[[rule]]
family = "GPU"
class = "waiting"
advice = """The host waits for the device: profile the kernels with a GPU tool, or synchronize \
  less often."""
functions = ["cuda*Synchronize*", "cuCtxSynchronize", "cuStreamSynchronize*", "cuEventSynchronize",
  "hip*Synchronize", "hsa_signal_wait_*"]

[[rule]]
family = "GPU"
class = "overhead"
advice = "Launch fewer and larger kernels, reuse allocations, and keep the data on the device."
functions = ["cudaLaunch*", "cuLaunch*", "cudaMalloc*", "cudaFree*", "cudaMem*", "cuMem*",
  "hipLaunch*", "hipMalloc*", "hipFree*", "hipMem*"]
modules = ["libcuda", "libcudart", "nvcuda", "libamdhip64", "libhsa-runtime64"]

[[rule]]
family = "OpenCL"
class = "waiting"
advice = "The host waits for kernels: enqueue more work between waits."
functions = ["clFinish", "clWaitForEvents", "ze*Synchronize", "*sycl::*::wait*",
  "Intel::OpenCL::Utils::AtomicCounter*"]

[[rule]]
family = "OpenCL"
class = "overhead"
advice = "Enqueue fewer and larger kernels, and build programs ahead of time."
functions = ["clEnqueue*", "clBuildProgram", "Intel::OpenCL::*"]
modules = ["libcpu_device", "libintelocl", "libopencl", "libsycl", "libze_*", "libigdrcl"]

[[rule]]
family = "libc"
class = "waiting"
serves_caller = true
advice = """Threads yield, spin or wait for locks: give each more work, or use fewer. A profile \
  with stacks shows for whom."""
functions = ["sched_yield", "pthread_spin_lock", "pthread_mutex_lock", "pthread_cond_*wait",
  "pthread_barrier_wait", "pthread_join", "lll_lock_wait*", "__lll_lock_wait*", "futex*",
  "sem_wait", "*nanosleep", "usleep", "poll", "epoll_wait", "*WaitForSingleObject*",
  "SwitchToThread"]

[[rule]]
family = "libc"
class = "overhead"
serves_caller = true
advice = "Memory is allocated often: reuse buffers, or link a faster allocator."
functions = ["malloc", "calloc", "realloc", "free", "_int_malloc", "_int_free", "malloc_consolidate",
  "tcache_*", "operator new*", "operator delete*"]

[[rule]]
family = "libc"
class = "overhead"
serves_caller = true
advice = "Call the C library less often: buffer small reads and writes, for instance."
functions = ["pthread_create"]
modules = ["libc", "libc-dynamic", "libpthread", "ld", "ld-linux*", "ntdll", "kernel32",
  "kernelbase", "msvcrt", "ucrtbase"]

[[rule]]
family = "kernel"
class = "waiting"
serves_caller = true
advice = "Threads contend or are switched inside the kernel: run at most one on each core."
functions = ["_raw_spin_lock*", "__schedule", "*queued_spin_lock_slowpath"]

[[rule]]
family = "kernel"
class = "overhead"
serves_caller = true
advice = "Make fewer system calls and page faults: buffer input and output, and reuse memory."
functions = ["do_syscall_64", "entry_SYSCALL*", "clear_page_*", "*page_fault", "*_[k]"]
modules = ["vmlinux", "[kernel*", "*.ko", "*.sys", "ntoskrnl.exe"]
)toml";
}

}  // namespace coppice
