// Multiply-adds on vectors of LANES elements, in CHAINS that do not wait for each other, with no load or store.
#include "vectors.h"

// The toolchain exports the three names of a model's library, and no others.
#pragma GCC visibility push(default)
const char xdsl_kernels_digest = 0, xdsl_kernels_supported = 0;

// Does `rounds` * CHAINS of them.
__attribute__((min_vector_width(LANES * 32))) float xdsl_kernels_profile(int64_t rounds, float x) {
  const vf32 factor = (vf32){0} + x;
  vf32 sums[CHAINS], total = {0};
#pragma unroll
  for (int i = 0; i < CHAINS; ++i) sums[i] = factor + (float)i;
  for (int64_t round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < CHAINS; ++i) sums[i] = __builtin_elementwise_fma(factor, factor, sums[i]);
  }
#pragma unroll
  for (int i = 0; i < CHAINS; ++i) total += sums[i];
  float sum = 0;
  for (int lane = 0; lane < LANES; ++lane) sum += total[lane];
  return sum;
}
