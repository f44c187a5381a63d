// Small integers, as part of vectors.h. A lane of vi32 is a word of four bytes or two halves, the first one lowest.

typedef int16_t vhalves VECTOR_OF(int32_t);
typedef uint16_t vunsigned_halves VECTOR_OF(int32_t);
typedef int8_t vbytes VECTOR_OF(int32_t);
typedef uint8_t vunsigned_bytes VECTOR_OF(int32_t);
typedef int32_t word_in_memory __attribute__((aligned(1), may_alias));

#define LANE_WORD(lane, from) (lane < count ? ((const word_in_memory *)(from))[lane] : 0)
#define vload_words(from) ((vi32)(*(const vi32_in_memory *)(from)))
#define vload_word(from) (*(const word_in_memory *)(from) + (vi32){0})
#define vstore_words(to, v) (*(vi32_in_memory *)(to) = (v))
INLINE vi32 vload_first_words(const int8_t *from, int count) { return (vi32){EACH_LANE(LANE_WORD, from)}; }

#if defined(ON_AVX2)
#define IN_REGISTER "x"
#elif defined(ON_AVX512) && defined(__AVX512BW__)
#define IN_REGISTER "v"
#endif

#define vodd_bytes(x) ((vi32)((vhalves)(x) >> 8))
#define veven_bytes(x) vodd_bytes((vunsigned_halves)(x) << 8)

#ifdef IN_REGISTER
// x86 shifts no bytes, so a nibble is looked up.
#define LANE_OF_NIBBLES(lane, _) \
  (lane % 4 == 0 ? 0x03020100 : lane % 4 == 1 ? 0x07060504 : lane % 4 == 2 ? (int32_t)0xfbfaf9f8 : (int32_t)0xfffefdfc)
INLINE vi32 vlow_nibbles(vi32 x) {
  vi32 table = {EACH_LANE(LANE_OF_NIBBLES, 0)};
  __asm__("vpshufb %2, %1, %0" : "=" IN_REGISTER(x) : IN_REGISTER(table), IN_REGISTER(x & 0x0f0f0f0f));
  return x;
}
#define vhigh_nibbles(x) vlow_nibbles((vi32)((vunsigned_halves)(x) >> 4))
#else
#define vhigh_nibbles(x) ((vi32)((vbytes)(x) >> 4))
#define vlow_nibbles(x) vhigh_nibbles((vunsigned_bytes)(x) << 4)
#endif

#ifdef IN_REGISTER
INLINE vi32 vdot_halves(vi32 a, vi32 b) {
  __asm__ volatile("vpmaddwd %2, %1, %0" : "=" IN_REGISTER(a) : IN_REGISTER(a), IN_REGISTER(b));
  return a;
}

INLINE vi32 vdot_into_halves(vi32 a, vi32 b) {
  __asm__ volatile("vpmaddubsw %2, %1, %0" : "=" IN_REGISTER(a) : IN_REGISTER(a), IN_REGISTER(b));
  return a;
}

// A compiler may add integers in any order. It would take all products of a loop's round first, and spill them.
INLINE vi32 vin_order(vi32 sum) {
  __asm__ volatile("" : "+" IN_REGISTER(sum));
  return sum;
}
#else
#define vlow_half(x) ((vi32)((vu32)(x) << 16) >> 16)
INLINE vi32 vdot_halves(vi32 a, vi32 b) { return vadd_i32(vlow_half(a) * vlow_half(b), (a >> 16) * (b >> 16)); }

INLINE vi32 vdot_into_halves(vi32 a, vi32 b) {
  vunsigned_halves even = ((vunsigned_halves)a & 255) * (vunsigned_halves)veven_bytes(b);
  return (vi32)(even + ((vunsigned_halves)a >> 8) * (vunsigned_halves)vodd_bytes(b));
}

#define vin_order(sum) (sum)
#endif

#define vaccumulate_words(sum, x) vin_order((vi32)((vu32)(sum) + (vu32)(x)))
#define vaccumulate_halves(sum, x) vin_order((vi32)((vunsigned_halves)(sum) + (vunsigned_halves)(x)))

INLINE vi32 vdot_unsigned_bytes(vi32 a, vi32 b, vi32 sum) {
#if defined(ON_AVX512) && defined(__AVX512VNNI__)
  __asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
#else
  vi32 even = vdot_halves(a & 0x00ff00ff, veven_bytes(b));
  return vadd_i32(sum, even + vdot_halves((vi32)((vunsigned_halves)a >> 8), vodd_bytes(b)));
#endif
}

#if defined(ON_NEON)
// The product of two bytes fits a half, though the sum of two such may not.
INLINE vi32 vdot_bytes(vi32 a, vi32 b, vi32 sum) {
#ifdef __ARM_FEATURE_DOTPROD
  __asm__ volatile("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(a), "w"(b));
#else
  vi32 low, high;
  __asm__ volatile(
      "smull %1.8h, %3.8b, %4.8b\n smull2 %2.8h, %3.16b, %4.16b\n saddlp %1.4s, %1.8h\n saddlp %2.4s, %2.8h\n"
      "addp %1.4s, %1.4s, %2.4s\n add %0.4s, %0.4s, %1.4s"
      : "+w"(sum), "=&w"(low), "=&w"(high)
      : "w"(a), "w"(b));
#endif
  return sum;
}
#else
INLINE vi32 vdot_bytes(vi32 a, vi32 b, vi32 sum) {
  return vadd_i32(sum, vdot_halves(veven_bytes(a), veven_bytes(b)) + vdot_halves(vodd_bytes(a), vodd_bytes(b)));
}
#endif

#if defined(ON_NEON) && defined(__ARM_FEATURE_MATMUL_INT8)
INLINE vi32 vdot_matrices(vi32 a, vi32 b, vi32 sum) {
  __asm__ volatile("smmla %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(a), "w"(b));
  return sum;
}
#endif

// With the word a[lane] in every lane of the first factor.
#if defined(ON_NEON) && defined(__ARM_FEATURE_DOTPROD)
#define vdot_bytes_lane(a, lane, b, c)                                                            \
  __extension__({                                                                                 \
    vi32 Factor = b, Sum = c;                                                                     \
    __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[" #lane "]" : "+w"(Sum) : "w"(Factor), "w"(a));   \
    Sum;                                                                                          \
  })
#else
#define vdot_bytes_lane(a, lane, b, c) vdot_bytes(vlane(a, lane), b, c)
#endif

// Both CPUs turn NaN into an integer whose lowest byte is 0.
#define LANE_LOWEST_BYTE(lane, _) 4 * lane
INLINE vi8 vround_to_byte(vf32 x) {
#if defined(ON_NEON)
  vbytes packed;
  __asm__("fcvtns %0.4s, %1.4s\n tbl %0.8b, {%0.16b}, %2.8b" : "=&w"(packed) : "w"(x), "w"((vi32){0x0c080400}));
  return vshuffle(packed, packed, 0, 1, 2, 3);
#else
  vi32 whole;
#if defined(IN_REGISTER)
  __asm__("vcvtps2dq %1, %0" : "=" IN_REGISTER(whole) : IN_REGISTER(x));
#else
  whole = (vi32)(x + 0x1.8p23f) & (x == x);  // the sum's last bit is worth 1
#endif
  return vshuffle((vbytes)whole, (vbytes)whole, EACH_LANE(LANE_LOWEST_BYTE, 0));
#endif
}

INLINE vi32 vsaturate(vf32 a, vf32 b, vf32 c, vf32 d) {
#if defined(ON_NEON)
  __asm__(
      "fcvtns %0.4s, %0.4s\n fcvtns %1.4s, %1.4s\n fcvtns %2.4s, %2.4s\n fcvtns %3.4s, %3.4s\n"
      "uzp1 %0.8h, %0.8h, %1.8h\n uzp1 %2.8h, %2.8h, %3.8h\n sqxtn %0.8b, %0.8h\n sqxtn2 %0.16b, %2.8h"
      : "+w"(a), "+w"(b), "+w"(c), "+w"(d));
  return (vi32)a;
#elif defined(ON_AVX2)
  __asm__(
      "vcvtps2dq %0, %0\n vcvtps2dq %1, %1\n vcvtps2dq %2, %2\n vcvtps2dq %3, %3\n"
      "vpackssdw %1, %0, %0\n vpackssdw %3, %2, %2\n vpacksswb %2, %0, %0"
      : "+x"(a), "+x"(b), "+x"(c), "+x"(d));
  return vshuffle((vi32)a, (vi32)a, 0, 4, 1, 5, 2, 6, 3, 7);  // each half of a register was packed on its own
#else
#define NEAREST_BYTES(x) vround_to_byte(vat_most(vat_least(x, vsplat(-128)), vsplat(127)))
  union {
    vi8 parts[4];
    vi32 whole;
  } bytes = {{NEAREST_BYTES(a), NEAREST_BYTES(b), NEAREST_BYTES(c), NEAREST_BYTES(d)}};
  return bytes.whole;
#endif
}
