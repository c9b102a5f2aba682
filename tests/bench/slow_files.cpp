// With LD_PRELOAD, delays each open and stat by 2 ms, as a busy parallel file system does.

#include <dlfcn.h>
#include <unistd.h>

namespace {

template <class Result, class... Arguments>
Result delayed(const char* name, Arguments... arguments) {
  ::usleep(2000);
  return reinterpret_cast<Result (*)(Arguments...)>(::dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

// The mode of `open` is optional, but passing on whatever lies in its place does no harm.
extern "C" {

int open(const char* path, int flags, unsigned mode) {
  return delayed<int>("open", path, flags, mode);
}
int openat(int folder, const char* path, int flags, unsigned mode) {
  return delayed<int>("openat", folder, path, flags, mode);
}
void* opendir(const char* path) { return delayed<void*>("opendir", path); }
int stat(const char* path, void* status) { return delayed<int>("stat", path, status); }
int lstat(const char* path, void* status) { return delayed<int>("lstat", path, status); }
int fstatat(int folder, const char* path, void* status, int flags) {
  return delayed<int>("fstatat", folder, path, status, flags);
}
}
