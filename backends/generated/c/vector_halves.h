// f16 and bf16, as part of vectors.h. A lane holds a number's bits, and arithmetic is done on the f32 that it widens to.
// Narrowing rounds to the nearest, and a tie to even. A NaN stays one both ways, though not with its payload.

typedef uint16_t vu16 VECTOR_OF(uint16_t);
typedef vu16 vf16;
typedef vu16 vbf16;

#define HALF_FUNCTIONS(kind)                                                          \
  INLINE vu16 vsplat_##kind(uint16_t x) { return (vu16){EACH_LANE(LANE_SAME, x)}; }   \
  INLINE vu16 vselect_##kind(vi1 mask, vu16 a, vu16 b) {                              \
    return (vconvert(mask, vu16) & a) | (~vconvert(mask, vu16) & b);                  \
  }
HALF_FUNCTIONS(f16)
HALF_FUNCTIONS(bf16)

// A bf16 is the upper half of an f32. gcc would widen a vector of AVX in two parts.
#if defined(ON_AVX2) && !defined(__clang__)
typedef short vi16 VECTOR_OF(short);
INLINE vf32 vfrom_bf16(vbf16 x) { return (vf32)((vu32)__builtin_ia32_pmovzxwd256((vi16)x) << 16); }
#elif defined(ON_AVX512) && !defined(__clang__)
typedef short vi16 VECTOR_OF(short);
INLINE vf32 vfrom_bf16(vbf16 x) { return (vf32)((vu32)__builtin_ia32_pmovzxwd512_mask((vi16)x, (vi32){0}, -1) << 16); }
#elif defined(ON_NEON) && !defined(__clang__)
INLINE vf32 vfrom_bf16(vbf16 x) {
  vf32 wide;
  __asm__("shll %0.4s, %1.4h, #16" : "=w"(wide) : "w"(x));
  return wide;
}
#else
INLINE vf32 vfrom_bf16(vbf16 x) { return (vf32)(vconvert(x, vu32) << 16); }
#endif

// Drops the low bits, of which there are at least two.
INLINE vu32 vrounded_off(vu32 bits, int count) {
  return (bits + ((1u << (count - 1)) - 1) + (bits >> count & 1)) >> count;
}

INLINE vbf16 vto_bf16(vf32 x) {
  return vconvert(vrounded_off((vu32)vselect(x == x, x, vsplat(F32_NAN)), 16), vbf16);
}

#if defined(__clang__) && (defined(__F16C__) || defined(__aarch64__))
typedef __fp16 vf16_as_numbers VECTOR_OF(uint16_t);
INLINE vf32 vfrom_f16(vf16 x) { return vconvert((vf16_as_numbers)x, vf32); }
INLINE vf16 vto_f16(vf32 x) { return (vf16)vconvert(x, vf16_as_numbers); }
#elif defined(ON_AVX2) && defined(__F16C__)
INLINE vf32 vfrom_f16(vf16 x) { return __builtin_ia32_vcvtph2ps256((vi16)x); }
INLINE vf16 vto_f16(vf32 x) { return (vf16)__builtin_ia32_vcvtps2ph256(x, 0); }
#elif defined(ON_AVX512) && !defined(__clang__)
INLINE vf32 vfrom_f16(vf16 x) { return __builtin_ia32_vcvtph2ps512_mask((vi16)x, (vf32){0}, -1, 4); }
INLINE vf16 vto_f16(vf32 x) { return (vf16)__builtin_ia32_vcvtps2ph512_mask(x, 0, (vi16){0}, -1); }
#elif defined(ON_NEON)
INLINE vf32 vfrom_f16(vf16 x) {
  vf32 wide;
  __asm__("fcvtl %0.4s, %1.4h" : "=w"(wide) : "w"(x));
  return wide;
}
INLINE vf16 vto_f16(vf32 x) {
  vf16 narrow;
  __asm__("fcvtn %0.4h, %1.4s" : "=w"(narrow) : "w"(x));
  return narrow;
}
#else
// The biases of the two exponents are 112 apart. Below 2^-14, an f16 counts steps of 2^-24.
INLINE vf32 vfrom_f16(vf16 x) {
  vi32 size = vconvert(x & 0x7fff, vi32);
  vf32 normal = (vf32)(((size << 13) + (112 << 23)) | ((size >= 0x7c00) & 0x7f800000));
  return vwith_sign(vselect(size < 0x400, vconvert(size, vf32) * 0x1p-24f, normal), vfrom_bf16(x));
}
INLINE vf16 vto_f16(vf32 x) {
  vf32 size = vat_most(vabs(x), vsplat(0x1p16f));
  vi32 normal = (vi32)vrounded_off((vu32)size - (112 << 23), 13);
  vi32 steps = (vi32)(size + 0.5f) & 0x7ff;  // the last bit of 1/2 is one step
  vi32 bits = vselect_i32(x == x, vselect_i32(size < 0x1p-14f, steps, normal), vsplat_i32(0x7e00));
  return vconvert(bits | ((vi32)x >> 16 & 0x8000), vf16);
}
#endif

// A whole register of f16, for the sums of a product on an Arm CPU that has the arithmetic.
#if defined(ON_NEON) && defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC)
typedef uint16_t vf16x2 __attribute__((vector_size(16)));
typedef uint16_t vf16x2_in_memory __attribute__((vector_size(16), aligned(1), may_alias));
#define vload_f16x2(from) ((vf16x2)(*(const vf16x2_in_memory *)(from)))

// a * b[lane] + c, where b is a vf16.
#if defined(__clang__) && __has_builtin(__builtin_elementwise_fma)
typedef _Float16 vf16x2_as_numbers __attribute__((vector_size(16)));
#define vlane_f16x2(v, lane) vshuffle(v, v, EACH_LANE(LANE_SAME, lane), EACH_LANE(LANE_SAME, lane))
#define vfma_lane_f16x2(a, b, lane, c) \
  ((vf16x2)vfma((vf16x2_as_numbers)(a), (vf16x2_as_numbers)vlane_f16x2(b, lane), (vf16x2_as_numbers)(c)))
#else
// The instruction takes a lane only from the first 16 registers, where clang puts nothing but a whole vector.
#ifdef __clang__
#define IN_LOW_REGISTER(v) "x"(vshuffle(v, v, 0, 1, 2, 3, -1, -1, -1, -1))
#else
#define IN_LOW_REGISTER(v) "x"(v)
#endif
#define vfma_lane_f16x2(a, b, lane, c)                                                                    \
  __extension__({                                                                                         \
    vf16x2 Factor = a, Sum = c;                                                                           \
    __asm__ volatile("fmla %0.8h, %1.8h, %2.h[" #lane "]" : "+w"(Sum) : "w"(Factor), IN_LOW_REGISTER(b)); \
    Sum;                                                                                                  \
  })
#endif
#endif
