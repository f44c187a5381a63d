// What every model's program.c has in common: the functions of its library.
#pragma once

#include "cpu.h"
#include "model.h"
#include "sizes.h"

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
