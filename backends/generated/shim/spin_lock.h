// A lock for short stretches. std::mutex would tie the library to one C++ runtime.
#pragma once

#include <sched.h>

#include <atomic>

namespace {

class SpinLock {
 public:
  void lock() {
    while (locked_.exchange(true, std::memory_order_acquire)) sched_yield();
  }

  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> locked_{false};
};

}  // namespace
