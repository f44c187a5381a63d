// What kernels are written in: vectors of LANES elements, where LANES is 4, 8 or 16. It needs clang, or gcc 12.
//
// Every width works on every CPU. A CPU's own instructions are named only where the compiler would not find them.
// A name without a type at its end is for f32. Only vfma fuses a product with a sum, whatever the flags of gcc.
#ifndef XDSL_VECTORS_H
#define XDSL_VECTORS_H

#include <stdint.h>

#if LANES == 4
#define EACH_LANE(f, x) f(0, x), f(1, x), f(2, x), f(3, x)
#elif LANES == 8
#define EACH_LANE(f, x) f(0, x), f(1, x), f(2, x), f(3, x), f(4, x), f(5, x), f(6, x), f(7, x)
#elif LANES == 16
#define EACH_LANE(f, x)                                                   \
  f(0, x), f(1, x), f(2, x), f(3, x), f(4, x), f(5, x), f(6, x), f(7, x), \
  f(8, x), f(9, x), f(10, x), f(11, x), f(12, x), f(13, x), f(14, x), f(15, x)
#else
#error "define LANES as 4, 8 or 16"
#endif

#if LANES == 4 && defined(__aarch64__)
#define ON_NEON 1
#elif LANES == 8 && defined(__AVX2__) && defined(__FMA__)
#define ON_AVX2 1
#elif LANES == 16 && defined(__AVX512F__)
#define ON_AVX512 1
#endif

#if defined(__FMA__) || defined(__AVX512F__) || defined(__aarch64__)
#define HAS_FMA 1
#endif

// No vector crosses a call that is left in the code, so it does not matter how one would be passed.
#pragma GCC diagnostic ignored "-Wpsabi"

#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
// Without the width, clang splits vectors of 512 bits in two when it tunes for Intel's CPUs. And it would turn
// loops that copy or clear into calls.
#define KERNEL static __attribute__((noinline, min_vector_width(LANES * 32), no_builtin("memcpy", "memset")))
#define ROLLED _Pragma("clang loop unroll(disable) vectorize(disable) interleave(disable)")
#else
#pragma GCC optimize("fp-contract=off")
#define KERNEL static __attribute__((noinline))
#define ROLLED _Pragma("GCC unroll 1")
#endif
#define INLINE static inline __attribute__((always_inline, unused))

#define F32_INFINITY __builtin_inff()
#define F32_NAN __builtin_nanf("")

#define VECTOR_OF(type) __attribute__((vector_size(LANES * sizeof(type))))
typedef float vf32 VECTOR_OF(float);
typedef int64_t vi64 VECTOR_OF(int64_t);
typedef int32_t vi32 VECTOR_OF(int32_t);
typedef int8_t vi8 VECTOR_OF(int8_t);
typedef uint64_t vu64 VECTOR_OF(uint64_t);
typedef uint32_t vu32 VECTOR_OF(uint32_t);
typedef uint8_t vu8 VECTOR_OF(uint8_t);
typedef vi32 vi1;  // a mask: each lane is 0 or -1

// Indices

INLINE int64_t index_min(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t index_max(int64_t a, int64_t b) { return a > b ? a : b; }
INLINE int64_t index_quotient(int64_t a, int64_t b) { return (int64_t)((uint64_t)a / (uint64_t)b); }
INLINE int index_is_within(int64_t index, int64_t size) { return index >= 0 && index < size; }

// Lanes. What kernels are mostly made of are macros, which compile in less time than functions.

#define LANE_SAME(lane, x) x
#define LANE_XOR(lane, x) (lane ^ x)
#define vshuffle __builtin_shufflevector
#define vconvert __builtin_convertvector
#define vlane(v, lane) vshuffle(v, v, EACH_LANE(LANE_SAME, lane))
#define vswap(v, distance) vshuffle(v, v, EACH_LANE(LANE_XOR, distance))
#define vsplat_i1(x) ((vi1){0} - (int32_t)(x))
#define vselect_i1 vselect_i32

// A sum would lose the sign of -0.
#if defined(ON_NEON) && defined(__clang__)
// clang would keep a constant that it knows in an integer register, and copy it from there in each round of a loop.
INLINE vf32 vsplat(float x) {
  vf32 v = x - (vf32){0};
  if (__builtin_constant_p(x) && x != 0) __asm__("" : "+w"(v));
  return v;
}
#else
#define vsplat(x) ((float)(x) - (vf32){0})
#endif

INLINE vi1 vfirst(int64_t count) { return (vi32){EACH_LANE(LANE_XOR, 0)} < (int32_t)count; }

// Integers wrap round, which C promises only for those without a sign.

#define INTEGER_FUNCTIONS(kind, scalar, wrapping)                                                         \
  INLINE v##kind vsplat_##kind(scalar x) { return (v##kind){EACH_LANE(LANE_SAME, x)}; }                   \
  INLINE v##kind vadd_##kind(v##kind a, v##kind b) { return (v##kind)((wrapping)a + (wrapping)b); }       \
  INLINE v##kind vsub_##kind(v##kind a, v##kind b) { return (v##kind)((wrapping)a - (wrapping)b); }       \
  INLINE v##kind vmul_##kind(v##kind a, v##kind b) { return (v##kind)((wrapping)a * (wrapping)b); }       \
  INLINE v##kind vblend_##kind(v##kind mask, v##kind a, v##kind b) { return (mask & a) | (~mask & b); }   \
  INLINE v##kind vmin_##kind(v##kind a, v##kind b) { return vblend_##kind((v##kind)(a < b), a, b); }      \
  INLINE v##kind vmax_##kind(v##kind a, v##kind b) { return vblend_##kind((v##kind)(a > b), a, b); }      \
  INLINE v##kind vselect_##kind(vi1 mask, v##kind a, v##kind b) {                                         \
    return vblend_##kind(vconvert(mask, v##kind), a, b);                                                  \
  }
INTEGER_FUNCTIONS(i64, int64_t, vu64)
INTEGER_FUNCTIONS(i32, int32_t, vu32)
INTEGER_FUNCTIONS(i8, int8_t, vu8)

// Floats

INLINE vf32 vselect(vi1 mask, vf32 a, vf32 b) { return (vf32)vblend_i32(mask, (vi32)a, (vi32)b); }
INLINE vf32 vabs(vf32 x) { return (vf32)((vi32)x & INT32_MAX); }
// `magnitude` has no sign.
INLINE vf32 vwith_sign(vf32 magnitude, vf32 of) { return (vf32)((vi32)magnitude | ((vi32)of & INT32_MIN)); }

// a * b + c
#if defined(HAS_FMA) && defined(__clang__) && __has_builtin(__builtin_elementwise_fma)
#define vfma __builtin_elementwise_fma
#elif defined(ON_AVX2)
#define vfma __builtin_ia32_vfmaddps256
#elif defined(ON_AVX512)
#define vfma(a, b, c) __builtin_ia32_vfmaddps512_mask(a, b, c, -1, 4)
#elif defined(ON_NEON) && !defined(__clang__)
#define vfma __builtin_aarch64_fmav4sf
#elif defined(HAS_FMA)
#define LANE_FMA(lane, _) __builtin_fmaf(a[lane], b[lane], c[lane])
INLINE vf32 vfma(vf32 a, vf32 b, vf32 c) { return (vf32){EACH_LANE(LANE_FMA, 0)}; }
#else
// In doubles the product is exact, and the second rounding all but never shows.
typedef double vf64 VECTOR_OF(double);
INLINE vf32 vfma(vf32 a, vf32 b, vf32 c) {
  return vconvert(vconvert(a, vf64) * vconvert(b, vf64) + vconvert(c, vf64), vf32);
}
#endif

// a * b[lane] + c. gcc would copy a lane that is used twice to a register of its own. And without
// `volatile`, it would gather the steps of each sum, and so spill their factors.
#if defined(ON_NEON) && !defined(__clang__)
#define vfma_lane(a, b, lane, c)                                                              \
  __extension__({                                                                             \
    vf32 Factor = a, Sum = c;                                                                 \
    __asm__ volatile("fmla %0.4s, %1.4s, %2.s[" #lane "]" : "+w"(Sum) : "w"(Factor), "w"(b)); \
    Sum;                                                                                      \
  })
#else
#define vfma_lane(a, b, lane, c) vfma(a, vlane(b, lane), c)
#endif

// All four keep a NaN. A bound must not be one.
#if defined(ON_NEON) && defined(__clang__)
#define NEON_F32X4 41  // how clang's builtins are told the type
typedef int8_t vi8x16 __attribute__((vector_size(16)));
INLINE vf32 vmax(vf32 a, vf32 b) { return (vf32)__builtin_neon_vmaxq_v((vi8x16)a, (vi8x16)b, NEON_F32X4); }
INLINE vf32 vmin(vf32 a, vf32 b) { return (vf32)__builtin_neon_vminq_v((vi8x16)a, (vi8x16)b, NEON_F32X4); }
#elif defined(ON_NEON)
INLINE vf32 vmax(vf32 a, vf32 b) {
  __asm__("fmax %0.4s, %1.4s, %2.4s" : "=w"(a) : "w"(a), "w"(b));
  return a;
}
INLINE vf32 vmin(vf32 a, vf32 b) {
  __asm__("fmin %0.4s, %1.4s, %2.4s" : "=w"(a) : "w"(a), "w"(b));
  return a;
}
#endif

// With a NaN on either side, x86 gives the second operand.
#if defined(ON_NEON)
#define vat_least vmax
#define vat_most vmin
#elif defined(ON_AVX2)
#define vat_least(x, bound) __builtin_ia32_maxps256(bound, x)
#define vat_most(x, bound) __builtin_ia32_minps256(bound, x)
#elif defined(ON_AVX512) && defined(__clang__)
#define vat_least(x, bound) __builtin_ia32_maxps512(bound, x, 4)
#define vat_most(x, bound) __builtin_ia32_minps512(bound, x, 4)
#elif defined(ON_AVX512)
#define vat_least(x, bound) __builtin_ia32_maxps512_mask(bound, x, (vf32){0}, -1, 4)
#define vat_most(x, bound) __builtin_ia32_minps512_mask(bound, x, (vf32){0}, -1, 4)
#else
INLINE vf32 vat_least(vf32 x, vf32 bound) { return vselect(bound > x, bound, x); }
INLINE vf32 vat_most(vf32 x, vf32 bound) { return vselect(bound < x, bound, x); }
#endif

#ifndef ON_NEON
// A lane of ones is a NaN.
INLINE vf32 vmax(vf32 a, vf32 b) { return (vf32)((vi32)vat_least(a, b) | (b != b)); }
INLINE vf32 vmin(vf32 a, vf32 b) { return (vf32)((vi32)vat_most(a, b) | (b != b)); }
#endif

// Towards zero. NaN and what does not fit give the least integer, as they do in torch on x86.
INLINE vi32 vto_i32(vf32 x) { return vconvert(vselect(vabs(x) < 0x1p31f, x, vsplat(-0x1p31f)), vi32); }
INLINE vi64 vto_i64(vf32 x) { return vconvert(vselect(vabs(x) < 0x1p63f, x, vsplat(-0x1p63f)), vi64); }
INLINE vi8 vto_i8(vf32 x) { return vconvert(vto_i32(x), vi8); }

// Across the lanes: the upper half meets the lower, until one lane is left.

#define FOLD_4(combine, v) (v = combine(v, vswap(v, 2)), combine(v, vswap(v, 1))[0])
#define FOLD_8(combine, v) (v = combine(v, vswap(v, 4)), FOLD_4(combine, v))
#define FOLD_16(combine, v) (v = combine(v, vswap(v, 8)), FOLD_8(combine, v))
#if LANES == 4
#define FOLD FOLD_4
#elif LANES == 8
#define FOLD FOLD_8
#else
#define FOLD FOLD_16
#endif
#define PLUS(a, b) (a + b)
#define EITHER(a, b) (a | b)

INLINE float vsum(vf32 v) { return FOLD(PLUS, v); }
INLINE float vlargest(vf32 v) { return FOLD(vmax, v); }
INLINE float vsmallest(vf32 v) { return FOLD(vmin, v); }

INLINE int vany(vi1 mask) {
#if defined(ON_AVX2)
  return __builtin_ia32_movmskps256((vf32)mask) != 0;
#elif defined(__clang__) && __has_builtin(__builtin_reduce_or)
  return __builtin_reduce_or(mask) != 0;
#else
  return FOLD(EITHER, mask) != 0;
#endif
}

#include "vector_halves.h"
#include "vector_math.h"
#include "vector_memory.h"
#include "vector_words.h"

#endif
