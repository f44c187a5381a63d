// The memory that calls work in. All models share it, so that it is as large as the largest needs, and stays warm.
#pragma once

#include <stdlib.h>

#include "spin_lock.h"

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
    lock_.lock();
    Buffer* buffer = idle_;
    if (buffer) idle_ = buffer->next;
    lock_.unlock();
    if (buffer && buffer->bytes >= bytes) return buffer;
    free(buffer);
    buffer = reinterpret_cast<Buffer*>(allocate_aligned(sizeof(Buffer) + bytes));
    if (buffer) buffer->bytes = bytes;
    return buffer;
  }

  void give_back(Buffer* buffer) {
    lock_.lock();
    buffer->next = idle_;
    idle_ = buffer;
    lock_.unlock();
  }

  void add_user() {
    lock_.lock();
    ++users_;
    lock_.unlock();
  }

  // The buffers go with the last user.
  void remove_user() {
    lock_.lock();
    Buffer* unused = --users_ ? nullptr : idle_;
    if (unused) idle_ = nullptr;
    lock_.unlock();
    while (Buffer* buffer = unused) {
      unused = buffer->next;
      free(buffer);
    }
  }

 private:
  SpinLock lock_;
  Buffer* idle_ = nullptr;
  size_t users_ = 0;
};

}  // namespace
