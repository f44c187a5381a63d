// Functions of floats, as part of vectors.h. Each takes every float, as torch's does.
//
// Each polynomial has the least worst-case relative error of its function's result on the range given. It was fitted in
// doubles by Lawson's reweighted least squares at 3,000 Chebyshev points. The coefficients were rounded to floats from
// the lowest up, and the others fitted again after each. The errors stated were measured against doubles.

// Added to a small number, it leaves the nearest integer in the low bits.
#define ROUNDER 0x1.8p23f

INLINE vf32 vhorner(vf32 higher, vf32 x, float coefficient) { return vfma(higher, x, vsplat(coefficient)); }

// 2^n, from ROUNDER + 127 + n.
INLINE vf32 vpower_of_two(vf32 rounded) { return (vf32)((vu32)rounded << 23); }

#if defined(__clang__) && __has_builtin(__builtin_elementwise_sqrt)
#define vsqrt __builtin_elementwise_sqrt
#elif defined(ON_AVX2)
#define vsqrt __builtin_ia32_sqrtps256
#elif defined(ON_AVX512) && !defined(__clang__)
#define vsqrt(x) __builtin_ia32_sqrtps512_mask(x, (vf32){0}, -1, 4)
#else
// __builtin_sqrtf may call the C library, to set errno.
INLINE float square_root(float x) {
#if defined(__x86_64__)
  __asm__("sqrtss %0, %0" : "+x"(x));
#elif defined(__aarch64__)
  __asm__("fsqrt %s0, %s0" : "+w"(x));
#else
  x = __builtin_sqrtf(x);
#endif
  return x;
}
#define LANE_SQRT(lane, x) square_root(x[lane])
INLINE vf32 vsqrt(vf32 x) { return (vf32){EACH_LANE(LANE_SQRT, x)}; }
#endif

#if (defined(__SSE4_1__) || defined(__aarch64__)) && __has_builtin(__builtin_elementwise_roundeven)
#define vroundeven __builtin_elementwise_roundeven
#define vfloor __builtin_elementwise_floor
#define vceil __builtin_elementwise_ceil
#define vtrunc __builtin_elementwise_trunc
#else
// From 2^23 on, every float is an integer.
INLINE vf32 vroundeven(vf32 x) {
  vf32 size = vabs(x);
  return vselect(size < 0x1p23f, vwith_sign(size + 0x1p23f - 0x1p23f, x), x);
}
INLINE vf32 vfloor(vf32 x) {
  vf32 nearest = vroundeven(x);
  return vselect(nearest > x, nearest - 1.0f, nearest);
}
INLINE vf32 vceil(vf32 x) { return -vfloor(-x); }
INLINE vf32 vtrunc(vf32 x) { return vwith_sign(vfloor(vabs(x)), x); }
#endif

// e^x = 2^n e^r, with |r| <= ln(2) / 2. Within 2 ulp.
// Where the result is 0 it comes from a mask, since a product that underflows takes some CPUs over 100 cycles.
INLINE vf32 vexp(vf32 x) {
  const float vanishes_below = -104.0f, rounder = ROUNDER + 2 * 127;
  x = vat_most(x, vsplat(89.0f));
#ifdef ON_AVX512
  uint16_t remains = __builtin_ia32_cmpps512_mask(x, vsplat(vanishes_below), 5 /* not less */, -1, 4);
#else
  vi1 vanishes = x < vanishes_below;
  x = (vf32)((vi32)x & ~vanishes);
#endif
  vf32 rounded = vfma(x, vsplat(1.44269504f), vsplat(rounder));
  vf32 n = rounded - rounder;
  vf32 r = vfma(n, vsplat(-0x1.62e43p-1f), x);
  r = vfma(n, vsplat(0x1.05c61p-29f), r);
  vf32 p = vhorner(vsplat(0.008289685f), r, 0.041898247f);
  p = vhorner(p, r, 0.16667649f);
  p = vhorner(p, r, 0.49999148f);
  p = vhorner(p, r, 0.9999997f);
  p = vhorner(p, r, 1.0f);
#ifdef ON_AVX512
  return __builtin_ia32_scalefps512_mask(p, n, (vf32){0}, remains, 4);
#else
  // n goes from -150 to 128, so 2^n takes two factors. Their biased exponents add up to the low bits of `rounded`.
  vu32 first = ((vu32)rounded << 22) & 0x7f800000;
  vu32 second = ((vu32)rounded << 23) - first;
  return (vf32)((vi32)(p * (vf32)first * (vf32)second) & ~vanishes);
#endif
}

// As vexp, for x <= 0 and with one step of reduction, whose error grows as the result shrinks. Within 5 ulp.
// From -87.7 down 2^n has the bits of zero.
INLINE vf32 vdecay(vf32 x) {
  const float rounder = ROUNDER + 127;
  x = vat_least(x, vsplat(-88.0f));
  vf32 rounded = vfma(x, vsplat(1.44269504f), vsplat(rounder));
  vf32 r = vfma(rounded - rounder, vsplat(-0x1.62e43p-1f), x);
  vf32 p = vhorner(vsplat(0.008290307f), r, 0.041897975f);
  p = vhorner(p, r, 0.16667637f);
  p = vhorner(p, r, 0.4999915f);
  p = vhorner(p, r, 0.9999997f);
  return vhorner(p, r, 1.0f) * vpower_of_two(rounded);
}

// factor / (1 + e^-x), with e^-x = 2^(n - 1) 2e^-r, which overflows where torch's does. Within 4.5 ulp up to
// |x| = 20, and 7.5 beyond.
INLINE vf32 vgate(vf32 x, vf32 factor) {
  const float rounder = ROUNDER + 126;
  x = vat_most(vat_least(x, vsplat(-89.0f)), vsplat(30.0f));
  vf32 rounded = vfma(x, vsplat(-1.44269504f), vsplat(rounder));
  vf32 r = vfma(rounded - rounder, vsplat(0x1.62e43p-1f), x);
  vf32 p = vhorner(vsplat(-0.016580613f), r, 0.08379595f);
  p = vhorner(p, r, -0.33335274f);
  p = vhorner(p, r, 0.999983f);
  p = vhorner(p, r, -1.9999994f);
  return factor / vhorner(vhorner(p, r, 2.0f), vpower_of_two(rounded), 1.0f);
}

// 1/2 + x p(x^2) / q(x^2), fitted for its absolute error, which is below 3.3e-7. By that much it may pass 1. It is never
// negative, and 0 from -5.4 down.
INLINE vf32 vnormal_cdf(vf32 x) {
  x = vat_most(vat_least(x, vsplat(-5.4f)), vsplat(5.4f));
  vf32 square = x * x;
  vf32 p = vhorner(vsplat(12.115397f), square, 673.05096f);
  vf32 q = vhorner(square + 241.60008f, square, 5407.112f);
  p = vhorner(p, square, 10304.798f);
  q = vhorner(q, square, 71057.234f);
  p = vhorner(p, square, 96867.2f);
  q = vhorner(q, square, 526585.0f);
  p = vhorner(p, square, 679299.75f);
  q = vhorner(q, square, 1702754.8f);
  return vat_least(vhorner(p / q, x, 0.5f), vsplat(0.0f));
}

// tanh(a) = m / (m + 1), where m = (e^2a - 1) / 2 and e^2a = 2^n e^2r, with |r| <= ln(2) / 4. Within 3.5 ulp.
INLINE vf32 vtanh(vf32 x) {
  const float rounder = ROUNDER + 127;
  vf32 a = vat_most(vabs(x), vsplat(10.0f));
  vf32 rounded = vfma(a, vsplat(2.88539008f), vsplat(rounder));
  vf32 r = vfma(rounded - rounder, vsplat(-0x1.62e43p-2f), a);
  vf32 p = vhorner(vsplat(0.044386227f), r, 0.13386035f);  // (e^2r - 1) / 2r
  p = vhorner(p, r, 0.33333948f);
  p = vhorner(p, r, 0.66666186f);
  p = vhorner(p, r, 0.99999994f);
  p = vhorner(p, r, 1.0f);
  vf32 scale = vpower_of_two(rounded);
  vf32 m = vfma(scale * r, p, vfma(scale, vsplat(0.5f), vsplat(-0.5f)));
  return vwith_sign(m / (m + 1.0f), x);
}

// erf(a) = 1 - 2^(a q), on [0, 4]. With a q = n + r, that is (1 - 2^n) - 2^n (2^r - 1), in which nothing cancels
// near 0, so one formula serves the whole range. Within 3.5 ulp.
INLINE vf32 verf(vf32 x) {
  const float rounder = ROUNDER + 127;
  vf32 a = vat_most(vabs(x), vsplat(4.0f));
  vf32 q = vhorner(vsplat(-5.9753802e-05f), a, 0.0005573536f);  // log2(erfc(a)) / a
  q = vhorner(q, a, -0.0018281669f);
  q = vhorner(q, a, -0.00026511133f);
  q = vhorner(q, a, 0.02785221f);
  q = vhorner(q, a, -0.14832157f);
  q = vhorner(q, a, -0.9184447f);
  q = vhorner(q, a, -1.627907f);
  vf32 rounded = vfma(a, q, vsplat(rounder));
  vf32 r = vfma(a, q, rounder - rounded);
  vf32 p = vhorner(vsplat(-0.0001538284f), r, -0.0013387388f);  // (1 - 2^r) / r, for |r| <= 1/2
  p = vhorner(p, r, -0.009618309f);
  p = vhorner(p, r, -0.055503674f);
  p = vhorner(p, r, -0.24022649f);
  p = vhorner(p, r, -0.6931472f);
  vf32 scale = vpower_of_two(rounded);
  return vwith_sign(vfma(scale * r, p, 1.0f - scale), x);
}

// log(x) = n ln(2) + log(1 + r), with 1 + r between the square roots of 1/2 and 2. Within 1.5 ulp.
INLINE vf32 vlog(vf32 x) {
  const int32_t root_of_half = 0x3f3504f3;
  vi1 is_subnormal = x < 0x1p-126f;
  vi32 bits = (vi32)((vu32)vselect(is_subnormal, x * 0x1p23f, x) - root_of_half);
  vf32 n = vconvert((bits >> 23) - (is_subnormal & 23), vf32);
  vf32 r = (vf32)((bits & 0x7fffff) + root_of_half) - 1.0f;
  vf32 p = vhorner(vsplat(0.087394305f), r, -0.1430936f);  // (log(1 + r) - r) / r^2
  p = vhorner(p, r, 0.14916925f);
  p = vhorner(p, r, -0.16570109f);
  p = vhorner(p, r, 0.19962151f);
  p = vhorner(p, r, -0.25001782f);
  p = vhorner(p, r, 0.33333948f);
  p = vhorner(p, r, -0.4999999f);
  vf32 y = vfma(n, vsplat(0x1.62e43p-1f), vfma(r * r, p, r));
  y = vselect(x < F32_INFINITY, y, x);
  y = vselect(x == 0.0f, vsplat(-F32_INFINITY), y);
  return (vf32)((vi32)y | (x < 0.0f));
}

#define LARGE_ANGLE 0x1p16f

// For the finite angles past LARGE_ANGLE. An angle is a 24-bit integer times 2^e, so the first e bits of 1 / 2pi make
// only whole turns, and the next 96 give the part of a turn to 64 bits.
__attribute__((noinline, cold, unused))
static void reduce_large_angles(const vf32 *angles, vf32 *rests, vu32 *quarters) {
  static const uint32_t turns_per_radian[] = {
      0, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea,
  };
  ROLLED for (int lane = 0; lane < LANES; lane++) {
    if (!((*angles)[lane] > LARGE_ANGLE && (*angles)[lane] < F32_INFINITY)) continue;
    uint32_t bits = ((vu32)*angles)[lane], skipped = (bits >> 23) - 150 + 32, shift = skipped % 32;
    const uint32_t *words = turns_per_radian + skipped / 32;
    uint64_t high = (((uint64_t)words[0] << 32 | words[1]) << shift) | ((uint64_t)words[2] << shift >> 32);
    uint64_t low = ((uint64_t)words[2] << 32 | words[3]) << shift >> 32;
    uint64_t integer = (bits & 0x7fffff) | 0x800000;
    uint64_t turn = integer * high + (integer * low >> 32);
    (*quarters)[lane] = (uint32_t)((turn + (UINT64_C(1) << 61)) >> 62);
    (*rests)[lane] = (float)((double)(int64_t)(turn << 2) * 0x1.921fb54442d18p-64);
  }
}

// sin(a + ahead pi/2), for an a without a sign. With a = n pi/2 + r and |r| <= 0.8, it is the sine or cosine of r, or
// minus that. Within 2 ulp.
INLINE vf32 vsine_ahead(vf32 a, uint32_t ahead) {
  vf32 rounded = vfma(a, vsplat(0.636619772f), vsplat(ROUNDER));
  vf32 n = rounded - ROUNDER;
  vf32 r = vfma(n, vsplat(-0x1.921fb6p0f), a);
  r = vfma(n, vsplat(0x1.777a5cp-25f), r);
  r = vfma(n, vsplat(0x1.ee59dap-50f), r);
  vu32 quarters = (vu32)rounded;
  if (__builtin_expect(vany(a > LARGE_ANGLE), 0)) {
    vf32 angles = a, rests = r;  // copies, so that the usual path keeps its values in registers
    vu32 large_quarters = quarters;
    reduce_large_angles(&angles, &rests, &large_quarters);
    r = rests;
    quarters = large_quarters;
  }
  quarters += ahead;
  vf32 square = r * r;
  vf32 sine = vhorner(vsplat(-0.0001950554f), square, 0.008332095f);
  sine = vhorner(sine, square, -0.16666654f);
  sine = vfma(sine * square, r, r);
  vf32 cosine = vhorner(vsplat(2.441208e-05f), square, -0.001388713f);
  cosine = vhorner(cosine, square, 0.04166664f);
  cosine = vhorner(cosine, square, -0.5f);
  cosine = vhorner(cosine, square, 1.0f);
  return (vf32)((vu32)vselect((quarters & 1) != 0, cosine, sine) ^ (quarters >> 1 << 31));
}

INLINE vf32 vsin(vf32 x) { return (vf32)((vi32)vsine_ahead(vabs(x), 0) ^ ((vi32)x & INT32_MIN)); }
INLINE vf32 vcos(vf32 x) { return vsine_ahead(vabs(x), 1); }
