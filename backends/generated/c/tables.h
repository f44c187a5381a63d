// What a model's library tells the back end about itself.
//
// The library that is loaded first reads the tables of all others. So a change to these types needs a new id for the
// back end.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// For definitions. They are weak, since an app may link two models that differ only in their weights.
#define XDSL_INTERNAL __attribute__((weak, visibility("hidden")))
#define XDSL_EXPORTED __attribute__((weak, visibility("default")))

typedef struct {
  // Computes one worker's share of the last tensor. It gives 0, or 1 if an index is out of range.
  int (*run)(void *const *tensors, const int64_t *sizes, void *scratch, int64_t worker, int64_t workers);
  int64_t scratch_bytes;
} XdslKernel;

// The kernels for one vector unit.
typedef struct {
  int (*is_supported)(void);
  const XdslKernel *const *kernels;
} XdslVariant;

// The tensors' types have the runtime's numbers.
typedef enum {
  XDSL_INTEGER = -1,
  XDSL_INT8 = 1,
  XDSL_INT32 = 3,
  XDSL_INT64 = 4,
  XDSL_FLOAT16 = 5,
  XDSL_FLOAT32 = 6,
  XDSL_BOOL = 11,
  XDSL_BFLOAT16 = 15,
} XdslType;

typedef struct {
  XdslType type;
  int32_t rank;
  int64_t least, most;  // of an integer
} XdslArgument;

typedef enum { XDSL_ARGUMENT, XDSL_WEIGHT, XDSL_WORKSPACE } XdslRegion;

typedef struct {
  XdslRegion region;
  int64_t at;  // the number of an argument or a weight, or an offset in bytes
} XdslPlace;

typedef enum { XDSL_SERIAL, XDSL_PARALLEL } XdslThreads;

typedef struct {
  int32_t kernel;
  XdslThreads threads;
  int32_t tensor_count;
  const XdslPlace *tensors;
  int32_t integer_count;
  const int32_t *integers;  // the numbers of arguments
} XdslStep;

// One delegate call.
typedef struct {
  int32_t input_count, output_count;
  const XdslArgument *arguments;
  // From the integer arguments, each at its own number, this gives a number for each input (an integer's value, or how
  // many elements a tensor has) and then every size of every output.
  void (*sizes)(const int64_t *arguments, int64_t *sizes);
  int32_t weight_count;
  const int64_t *weight_bytes;
  int64_t workspace_bytes;
  int32_t step_count;
  const XdslStep *steps;
} XdslEntry;

typedef void (*XdslObserver)(int64_t entry, int64_t step, int64_t nanoseconds);

typedef struct XdslProgram {
  const char *digest;
  const char *needs;  // what the plainest variant asks of a CPU, in words
  int32_t variant_count;
  const XdslVariant *variants;  // the most capable first
  int32_t entry_count;
  const XdslEntry *entries;
  XdslObserver observer;
  struct XdslProgram *next;
} XdslProgram;

// Gives the program that will run files with this digest, which is an earlier one if there are two.
XdslProgram *xdsl_kernels_add(XdslProgram *program);

// Null if this CPU can run none.
static inline const XdslVariant *xdsl_best_variant(const XdslProgram *program) {
  for (int32_t i = 0; i < program->variant_count; ++i) {
    if (program->variants[i].is_supported()) return &program->variants[i];
  }
  return 0;
}

#ifdef __cplusplus
}
#endif
