// Only in the library that the compiler builds: all that backend.cpp needs of the runtime and of a C++ library.
//
// That library cannot name the runtime's files as its dependencies. They differ between versions, and the wheel of 1.4
// has none but its Python module. Nor can it leave the symbols undefined, since Python keeps a module's symbols to
// itself. So each function here passes its call on to the runtime that the process has loaded.
#include <dlfcn.h>
#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/core/exec_aten/util/tensor_util.h>
#include <link.h>
#include <stdio.h>

#include "threads.h"

using namespace executorch::runtime;
using executorch::extension::threadpool::ThreadPool;

namespace {

using Sizes = executorch::aten::ArrayRef<executorch::aten::SizesType>;

struct {
  BackendInterface* (*get_backend_class)(const char*);
  Error (*register_backend)(const Backend&);
  Error (*resize_tensor_impl)(executorch::aten::TensorImpl*, Sizes);
  decltype(&internal::get_log_timestamp) get_log_timestamp;
  decltype(&internal::vlogf) vlogf;
  ThreadPool* (*get_threadpool)();
  size_t (*get_thread_count)(const ThreadPool*);
  bool (*parallel_for)(int64_t, int64_t, int64_t, FunctionRef<void(int64_t, int64_t)>);
} found;

#ifdef __aarch64__
#define VA_LIST "St9__va_list"
#else
#define VA_LIST "P13__va_list_tag"
#endif

template <typename Function>
bool look_up(void* scope, Function& function, const char* symbol) {
  function = reinterpret_cast<Function>(dlsym(scope, symbol));
  return function;
}

// A runtime may have no thread pool.
bool look_up_all(void* scope) {
  const bool has_threads =
      look_up(
          scope, found.parallel_for, "_ZN10executorch9extension12parallel_forElllNS_7runtime11FunctionRefIFvllEEE") &&
      look_up(
          scope, found.get_thread_count, "_ZNK10executorch9extension10threadpool10ThreadPool16get_thread_countEv") &&
      look_up(scope, found.get_threadpool, "_ZN10executorch9extension10threadpool14get_threadpoolEv");
  if (!has_threads) found.get_threadpool = nullptr;
  return look_up(scope, found.get_backend_class, "_ZN10executorch7runtime17get_backend_classEPKc") &&
      look_up(scope, found.register_backend, "_ZN10executorch7runtime16register_backendERKNS0_7BackendE") &&
      look_up(scope, found.get_log_timestamp, "_ZN10executorch7runtime8internal17get_log_timestampEv") &&
      look_up(scope, found.vlogf, "_ZN10executorch7runtime8internal5vlogfENS0_8LogLevelEmPKcS4_mS4_" VA_LIST) &&
      look_up(
          scope, found.resize_tensor_impl,
          "_ZN10executorch7runtime8internal18resize_tensor_implEPNS0_7etensor10TensorImplENS0_8ArrayRefIiEE");
}

// The path of a loaded file whose name starts like this, or null.
const char* loaded_file(const char* prefix) {
  struct Search {
    const char *prefix, *path;
  } search{prefix, nullptr};
  const auto visit = [](dl_phdr_info* file, size_t, void* state) -> int {
    Search& search = *static_cast<Search*>(state);
    const char* slash = strrchr(file->dlpi_name, '/');
    const char* name = slash ? slash + 1 : file->dlpi_name;
    if (!strncmp(name, search.prefix, strlen(search.prefix))) search.path = file->dlpi_name;
    return search.path != nullptr;
  };
  dl_iterate_phdr(visit, &search);
  return search.path;
}

// A file's scope takes in its dependencies.
bool find_runtime() {
  for (const char* prefix : {"libexecutorch_threadpool.so", "_portable_lib.", "libexecutorch.so"}) {
    const char* path = loaded_file(prefix);
    void* scope = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (scope && look_up_all(scope)) return true;
  }
  if (look_up_all(RTLD_DEFAULT)) return true;
  found = {};
  fputs(
      "Generated kernels found no ExecuTorch runtime in this process. Load the runtime before their library. If the "
      "app links the runtime statically, build the kernels into it with their CMakeLists.txt.\n",
      stderr);
  return false;
}

}  // namespace

namespace executorch::runtime {

// backend.cpp calls this before any other.
BackendInterface* get_backend_class(const char* name) {
  return find_runtime() ? found.get_backend_class(name) : nullptr;
}

Error register_backend(const Backend& backend) {
  return found.register_backend ? found.register_backend(backend) : Error::NotFound;
}

BackendInterface::~BackendInterface() = default;

void runtime_abort() { abort(); }

Error internal::resize_tensor_impl(executorch::aten::TensorImpl* tensor, Sizes sizes) {
  return found.resize_tensor_impl(tensor, sizes);
}

et_timestamp_t internal::get_log_timestamp() { return found.get_log_timestamp(); }

void internal::vlogf(
    LogLevel level, et_timestamp_t time, const char* file, const char* function, size_t line, const char* format,
    va_list arguments) {
  found.vlogf(level, time, file, function, line, format, arguments);
}

}  // namespace executorch::runtime

namespace executorch::extension {

ThreadPool* threadpool::get_threadpool() { return found.get_threadpool ? found.get_threadpool() : nullptr; }

size_t ThreadPool::get_thread_count() const { return found.get_thread_count(this); }

bool parallel_for(int64_t begin, int64_t end, int64_t grain, FunctionRef<void(int64_t, int64_t)> work) {
  return found.parallel_for(begin, end, grain, work);
}

}  // namespace executorch::extension

// Virtual tables name these, and nothing calls them.
void operator delete(void*) noexcept { abort(); }
void operator delete(void*, size_t) noexcept { abort(); }
extern "C" void __cxa_pure_virtual() { abort(); }
