// What a file of kernels needs when it is built with an app's own flags. It follows a definition of LANES.
#pragma once

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "Build this file with -fno-fast-math: the kernels count on NaN, on infinity and on the order of their sums."
#endif
#if !defined(__clang__) && (!defined(__GNUC__) || __GNUC__ < 12)
#error "The kernels need the vector types of clang, or of gcc 12 or later."
#endif

// All kernels take the same parameters.
#pragma GCC diagnostic ignored "-Wunused-parameter"

// A tile fills the registers of x86, and by default gcc would keep some of its sums in memory.
#if defined(__x86_64__) && !defined(__clang__)
#pragma GCC optimize("ira-region=one", "ira-algorithm=priority", "no-tree-ter")
#endif

#include "tables.h"
#include "vectors.h"

// The functions in vectors.h count on a fused sum, and so have emulated it. A kernel's own sums need none.
#ifndef HAS_FMA
#undef vfma
#define vfma(a, b, c) ((a) * (b) + (c))
#endif
