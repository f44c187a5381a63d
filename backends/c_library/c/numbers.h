// Python's arithmetic, where C's differs.
#pragma once

#include <stdint.h>

// No divisor is 0. C leaves the least integer over -1 undefined, and torch wraps round.
static inline int64_t truncated_quotient(int64_t a, int64_t b) { return b == -1 ? (int64_t)-(uint64_t)a : a / b; }

static inline int64_t truncated_remainder(int64_t a, int64_t b) { return b == -1 ? 0 : a % b; }

static inline int rounds_up(int64_t a, int64_t b) { return truncated_remainder(a, b) && (a < 0) != (b < 0); }

static inline int64_t floored_quotient(int64_t a, int64_t b) { return truncated_quotient(a, b) - rounds_up(a, b); }

static inline int64_t floored_remainder(int64_t a, int64_t b) { return truncated_remainder(a, b) + rounds_up(a, b) * b; }

static inline int fits_integer(double x) { return x >= -0x1p63 && x < 0x1p63; }

// NaN and what does not fit give the least integer, as they do in torch on x86.
static inline int64_t to_integer(double x) { return fits_integer(x) ? (int64_t)x : INT64_MIN; }

// These take a number that fits.
static inline int64_t integer_trunc(double x) { return (int64_t)x; }

static inline int64_t integer_ceil(double x) { return (int64_t)x + ((double)(int64_t)x < x); }

// A tie goes to the even one.
static inline int64_t integer_round(double x) {
  const int64_t whole = (int64_t)x;
  const double distance = __builtin_fabs(x - (double)whole);
  return distance > 0.5 || (distance == 0.5 && whole % 2) ? whole + (x < 0 ? -1 : 1) : whole;
}

// Where a slice begins.
static inline int64_t slice_start(int64_t start, int64_t size) {
  return start < -size ? 0 : start < 0 ? start + size : start < size ? start : size;
}

// NaN is both larger and smaller than any number, as it is for torch's max and min.
#define ONLY_FIRST_IS_NAN(a, b) (__builtin_isnan((double)(a)) && !__builtin_isnan((double)(b)))
#define IS_LARGER(a, b) ((a) > (b) || ONLY_FIRST_IS_NAN(a, b))
#define IS_SMALLER(a, b) ((a) < (b) || ONLY_FIRST_IS_NAN(a, b))
