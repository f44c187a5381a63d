// The memory that calls work in. All models share it, so that it is as large as the largest needs, and stays warm.
#pragma once

#include <sched.h>
#include <stdlib.h>

#include <atomic>
#include <cstddef>

namespace {

constexpr size_t kAlignment = 64;

constexpr size_t aligned(size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

char* allocate_aligned(size_t bytes) {
  void* memory = nullptr;
  return posix_memalign(&memory, kAlignment, bytes) ? nullptr : static_cast<char*>(memory);
}

// Has one buffer for each call that has run at the same time as others.
class BufferPool {
 public:
  struct alignas(kAlignment) Buffer {
    Buffer* next;
    size_t bytes;

    char* data() { return reinterpret_cast<char*>(this + 1); }
  };

  // Null if there is no memory.
  Buffer* take(size_t bytes) {
    lock();
    Buffer* buffer = idle_;
    if (buffer) idle_ = buffer->next;
    unlock();
    if (buffer && buffer->bytes >= bytes) return buffer;
    free(buffer);
    buffer = reinterpret_cast<Buffer*>(allocate_aligned(sizeof(Buffer) + bytes));
    if (buffer) buffer->bytes = bytes;
    return buffer;
  }

  void give_back(Buffer* buffer) {
    lock();
    buffer->next = idle_;
    idle_ = buffer;
    unlock();
  }

  void add_user() {
    lock();
    ++users_;
    unlock();
  }

  // The buffers go with the last user.
  void remove_user() {
    lock();
    Buffer* unused = --users_ ? nullptr : idle_;
    if (unused) idle_ = nullptr;
    unlock();
    while (Buffer* buffer = unused) {
      unused = buffer->next;
      free(buffer);
    }
  }

 private:
  // It is held for a few instructions, and std::mutex would tie the library to one C++ runtime.
  void lock() {
    while (locked_.exchange(true, std::memory_order_acquire)) sched_yield();
  }

  void unlock() { locked_.store(false, std::memory_order_release); }

  std::atomic<bool> locked_{false};
  Buffer* idle_ = nullptr;
  size_t users_ = 0;
};

}  // namespace
