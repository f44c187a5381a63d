// Loads and stores, as part of vectors.h. None needs more alignment than an element's. Those of the first `count` lanes
// touch no other byte, and a load leaves zeros in the other lanes.

#define UNALIGNED(bytes) __attribute__((vector_size(bytes), aligned(1), may_alias))
typedef float vf32_in_memory UNALIGNED(4 * LANES);

#define vload(from) ((vf32)(*(const vf32_in_memory *)(from)))
#define vstore(to, v) (*(vf32_in_memory *)(to) = (v))
// The element may lie outside its array, where C allows no pointer.
#define prefetch(array, index) \
  __builtin_prefetch((const void *)((uintptr_t)(array) + (uintptr_t)(index) * sizeof *(array)))

#ifdef ON_AVX512

INLINE vf32 vload_first(const float *from, int64_t count) {
  return __builtin_ia32_loadups512_mask(from, (vf32){0}, (uint16_t)((1u << count) - 1));
}

INLINE void vstore_first(float *to, int64_t count, vf32 v) {
  __builtin_ia32_storeups512_mask(to, v, (uint16_t)((1u << count) - 1));
}

#else

// A part of a vector moves as pieces of 4, 2 and 1 lanes. With a constant count the branches fold away.
typedef float vf32x4 __attribute__((vector_size(16)));
typedef float vf32x8 __attribute__((vector_size(32)));
typedef double vf64x2 __attribute__((vector_size(16)));
typedef float vf32x4_in_memory UNALIGNED(16);
typedef double vf32x2_in_memory __attribute__((aligned(1), may_alias));

// In these two the count may also be below 1 or above 4.
INLINE vf32x4 vload_quad(const float *from, int64_t count) {
  if (count >= 4) return *(const vf32x4_in_memory *)from;
  if (count <= 1) return (vf32x4){count == 1 ? from[0] : 0.0f};
  vf32x4 quad = (vf32x4)(vf64x2){*(const vf32x2_in_memory *)from};
  if (count == 3) quad[2] = from[2];
  return quad;
}

INLINE void vstore_quad(float *to, int64_t count, vf32x4 quad) {
  if (count >= 4) {
    *(vf32x4_in_memory *)to = quad;
  } else if (count >= 2) {
    *(vf32x2_in_memory *)to = ((vf64x2)quad)[0];
    if (count == 3) to[2] = quad[2];
  } else if (count == 1) {
    to[0] = quad[0];
  }
}

#define QUAD_OF(v, at) vshuffle(v, v, at, at + 1, at + 2, at + 3)
#define QUAD_FROM(from, count, at) (count > at ? vload_quad(from + at, count - at) : (vf32x4){0})
#define OCTET_FROM(from, count, at) \
  vshuffle(QUAD_FROM(from, count, (at)), QUAD_FROM(from, count, (at + 4)), 0, 1, 2, 3, 4, 5, 6, 7)

INLINE vf32 vload_first(const float *from, int64_t count) {
#ifdef ON_AVX2
  if (!__builtin_constant_p(count)) return __builtin_ia32_maskloadps256((const vf32 *)from, vfirst(count));
#endif
  if (count == LANES) return vload(from);
#if LANES == 4
  return vload_quad(from, count);
#elif LANES == 8
  return OCTET_FROM(from, count, 0);
#else
  return vshuffle(OCTET_FROM(from, count, 0), OCTET_FROM(from, count, 8), EACH_LANE(LANE_XOR, 0));
#endif
}

// AVX2's masked store takes dozens of cycles on AMD's CPUs, so here even a count that varies branches.
INLINE void vstore_first(float *to, int64_t count, vf32 v) {
  if (count == LANES) {
    vstore(to, v);
    return;
  }
  vstore_quad(to, count, QUAD_OF(v, 0));
#if LANES >= 8
  if (count > 4) vstore_quad(to + 4, count - 4, QUAD_OF(v, 4));
#endif
#if LANES == 16
  if (count > 8) vstore_quad(to + 8, count - 8, QUAD_OF(v, 8));
  if (count > 12) vstore_quad(to + 12, count - 12, QUAD_OF(v, 12));
#endif
}

#endif

// One piece for each bit of the count, the largest first. A copy of a constant size is a move, and no call.
#define COPY_PIECE(lanes, to, from, count)                                                                \
  if (lanes <= LANES && (count & lanes))                                                                  \
  __builtin_memcpy(to + (count & -2 * lanes), from + (count & -2 * lanes), (lanes <= LANES) * lanes * sizeof *(to))
#define COPY_FIRST(to, from, count) \
  COPY_PIECE(16, to, from, count);  \
  COPY_PIECE(8, to, from, count);   \
  COPY_PIECE(4, to, from, count);   \
  COPY_PIECE(2, to, from, count);   \
  COPY_PIECE(1, to, from, count)

#define PLAIN_MOVES(kind, scalar)                                                                \
  typedef scalar v##kind##_in_memory UNALIGNED(LANES * sizeof(scalar));                          \
  INLINE v##kind vload_##kind(const scalar *from) { return *(const v##kind##_in_memory *)from; } \
  INLINE void vstore_##kind(scalar *to, v##kind v) { *(v##kind##_in_memory *)to = v; }           \
  INLINE v##kind vload_first_##kind(const scalar *from, int64_t count) {                         \
    v##kind v = {0};                                                                             \
    COPY_FIRST((scalar *)&v, from, count);                                                       \
    return v;                                                                                    \
  }                                                                                              \
  INLINE void vstore_first_##kind(scalar *to, int64_t count, v##kind v) { COPY_FIRST(to, (scalar *)&v, count); }
PLAIN_MOVES(i64, int64_t)
PLAIN_MOVES(i32, int32_t)
PLAIN_MOVES(i8, int8_t)
PLAIN_MOVES(f16, uint16_t)
PLAIN_MOVES(bf16, uint16_t)
