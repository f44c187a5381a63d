// Whether this CPU has each vector unit.
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
#include <cpuid.h>

// Whether the CPU has AVX, FMA, F16C and the features of its seventh leaf, and the system saves their registers.
static inline int has_features(uint32_t features, uint32_t registers) {
  const uint32_t basic = bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C;
  uint32_t eax, ebx, ecx, edx;
  if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || (ecx & basic) != basic) return 0;
  if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || (ebx & features) != features) return 0;
  __asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
  return (eax & registers) == registers;
}

enum { YMM_REGISTERS = 0x06, ZMM_REGISTERS = 0xe6 };

static inline int has_avx2(void) { return has_features(bit_AVX2, YMM_REGISTERS); }

static inline int has_avx512(void) {
  return has_features(bit_AVX2 | bit_AVX512F | bit_AVX512DQ | bit_AVX512VL | bit_AVX512BW, ZMM_REGISTERS);
}

static inline int has_avx512_vnni(void) {
  uint32_t eax, ebx, ecx, edx;
  return has_avx512() && __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ecx & bit_AVX512VNNI);
}
#elif defined(__aarch64__)
static inline int has_neon(void) { return 1; }

#if defined(__linux__)
extern unsigned long getauxval(unsigned long);

static inline int has_neon_fp16(void) {
  enum { CAPABILITIES = 16, SCALAR_AND_VECTOR_F16 = 3 << 9 };  // AT_HWCAP, and its bits FPHP and ASIMDHP
  return (getauxval(CAPABILITIES) & SCALAR_AND_VECTOR_F16) == SCALAR_AND_VECTOR_F16;
}
#elif defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC)
static inline int has_neon_fp16(void) { return 1; }
#else
static inline int has_neon_fp16(void) { return 0; }
#endif

#if defined(__linux__)
static inline int has_neon_dot(void) {
  enum { CAPABILITIES = 16, DOT_PRODUCTS = 1 << 20 };  // ASIMDDP
  return has_neon_fp16() && (getauxval(CAPABILITIES) & DOT_PRODUCTS);
}
#elif defined(__ARM_FEATURE_DOTPROD)
static inline int has_neon_dot(void) { return has_neon_fp16(); }
#else
static inline int has_neon_dot(void) { return 0; }
#endif

#if defined(__linux__)
static inline int has_neon_i8mm(void) {
  enum { MORE_CAPABILITIES = 26, BYTE_MATRICES = 1 << 13 };  // AT_HWCAP2, and its bit I8MM
  return has_neon_dot() && (getauxval(MORE_CAPABILITIES) & BYTE_MATRICES);
}
#elif defined(__ARM_FEATURE_MATMUL_INT8)
static inline int has_neon_i8mm(void) { return has_neon_dot(); }
#else
static inline int has_neon_i8mm(void) { return 0; }
#endif
#endif
