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
