// The runtime's thread pool, which its wheels have no header for.
#pragma once

#include <executorch/runtime/kernel/thread_parallel_interface.h>

#include <cstddef>

namespace executorch::extension::threadpool {

class ThreadPool {
 public:
  size_t get_thread_count() const;
};

ThreadPool* get_threadpool();

}  // namespace executorch::extension::threadpool
