// The weights in a file's named data.
#pragma once

#include <executorch/runtime/core/named_data_map.h>
#include <stdlib.h>
#include <string.h>

#include <new>
#include <utility>

#include "spin_lock.h"

namespace {

constexpr size_t kKeyLength = 32;

std::string_view as_key(const char* text) {
#ifdef XDSL_KERNELS_PREBUILT
  // The runtime's wheels are built with libstdc++, whose string_view has its two fields the other way round.
  const struct {
    size_t length;
    const char* text;
  } key{kKeyLength, text};
  return __builtin_bit_cast(std::string_view, key);
#else
  return {text, kKeyLength};
#endif
}

// A loader reads or maps a weight anew each time that it is asked. So the calls and methods of a file ask only once.
class NamedWeights {
  using NamedDataMap = executorch::runtime::NamedDataMap;

 public:
  struct Weight {
    executorch::runtime::FreeableBuffer buffer;
    const NamedDataMap* source;
    char key[kKeyLength];
    size_t users;
    Weight* next;
  };

  // Null if it cannot be had.
  Weight* take(const NamedDataMap* source, const char* key) {
    if (Weight* known = share(source, key)) return known;
    char terminated[kKeyLength + 1] = {};  // ExecuTorch 1.5 reads the key for a .ptd up to a null
    memcpy(terminated, key, kKeyLength);
    auto loaded = source->get_data(as_key(terminated));
    void* memory = loaded.ok() ? malloc(sizeof(Weight)) : nullptr;
    if (!memory) return nullptr;
    Weight* weight = new (memory) Weight{std::move(*loaded), source, {}, 1, nullptr};
    memcpy(weight->key, key, kKeyLength);
    lock_.lock();
    weight->next = std::exchange(list_for(key), weight);
    lock_.unlock();
    return weight;
  }

  void give_back(Weight* weight) {
    lock_.lock();
    const bool is_unused = !--weight->users;
    Weight** link = &list_for(weight->key);
    while (*link != weight) link = &(*link)->next;
    if (is_unused) *link = weight->next;
    lock_.unlock();
    if (!is_unused) return;
    weight->~Weight();
    free(weight);
  }

 private:
  Weight* share(const NamedDataMap* source, const char* key) {
    lock_.lock();
    Weight* weight = list_for(key);
    while (weight && (weight->source != source || memcmp(weight->key, key, kKeyLength))) weight = weight->next;
    if (weight) ++weight->users;
    lock_.unlock();
    return weight;
  }

  // A key is a digest, so any two of its characters are as good as a hash.
  Weight*& list_for(const char* key) { return lists_[uint8_t(key[0] * 16 + key[1])]; }

  SpinLock lock_;
  Weight* lists_[256] = {};
};

}  // namespace
