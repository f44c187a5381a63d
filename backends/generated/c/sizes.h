// Arithmetic on sizes.
#pragma once

#include <stdint.h>

static inline int64_t size_min(int64_t a, int64_t b) { return a < b ? a : b; }

static inline int64_t size_max(int64_t a, int64_t b) { return a > b ? a : b; }

// A divisor is 0 only where a tensor is empty.
static inline int64_t size_floordiv(int64_t a, int64_t b) { return b ? a / b - (a % b && (a < 0) != (b < 0)) : 0; }
