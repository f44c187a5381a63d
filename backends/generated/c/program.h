// What every model's program.c has in common: tests of the CPU, arithmetic on sizes, and the library's functions.
#pragma once

#include "model.h"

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
#endif

static inline int64_t size_min(int64_t a, int64_t b) { return a < b ? a : b; }

static inline int64_t size_max(int64_t a, int64_t b) { return a > b ? a : b; }

// A divisor is 0 only where a tensor is empty.
static inline int64_t size_floordiv(int64_t a, int64_t b) { return b ? a / b - (a % b && (a < 0) != (b < 0)) : 0; }

// An app that links the library statically asks its linker for this symbol, since nothing else refers to the library.
XDSL_INTERNAL extern XdslProgram XDSL_NAME(program);

static XdslProgram *added;

__attribute__((constructor)) static void add_program(void) { added = xdsl_kernels_add(&XDSL_NAME(program)); }

// Times each step, and reports it to `observe`, until this is called with null.
XDSL_EXPORTED void xdsl_kernels_profile(XdslObserver observe) {
  __atomic_store_n(&added->observer, observe, __ATOMIC_RELEASE);
}

XDSL_EXPORTED const char *xdsl_kernels_digest(void) { return XDSL_DIGEST; }

// Whether this CPU can run the kernels.
XDSL_EXPORTED int xdsl_kernels_supported(void) {
  return !XDSL_NAME(program).entry_count || xdsl_best_variant(&XDSL_NAME(program));
}
