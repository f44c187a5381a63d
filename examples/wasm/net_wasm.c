// What net.mjs calls, for a C library that was compiled to a folder named net. It needs no C runtime:
//
//   clang --target=wasm32 -O2 -msimd128 -mbulk-memory -nostdlib -Wl,--no-entry -Inet net_wasm.c net/net_*.c -o net.wasm
#include "net.h"

#define EXPORTED(name) __attribute__((export_name(name)))

enum { PAGE = 65536 };

static xdsl_model model;
static xdsl_tensor input = {.type = XDSL_TYPE_FLOAT32}, output;

// Null if the memory cannot grow.
static void *allocate(uint64_t bytes) {
  const size_t first_page = __builtin_wasm_memory_grow(0, (size_t)(bytes / PAGE + 1));
  return first_page == SIZE_MAX ? NULL : (void *)(first_page * PAGE);
}

static int refuse(const char *reason) {
  model.error = reason;
  return -1;
}

// JavaScript fills in the memory at these three.

EXPORTED("weights") void *weights(size_t bytes) {
  model.weights_bytes = bytes;
  return (void *)(model.weights = allocate(bytes));
}

EXPORTED("input") void *input_data(void) { return input.data; }

EXPORTED("sizes") int64_t *input_sizes(void) { return input.sizes; }

// Gives the most floats that an input may have, or -1.
EXPORTED("init") int init(void) {
  const xdsl_method *method = net_library()->methods;
  if (method->input_count != 1 || method->output_count != 1 || method->outputs->type != XDSL_TYPE_FLOAT32) {
    return refuse("this wrapper is for one float input and one float output");
  }
  model.state = allocate(model.state_bytes = NET_STATE_BYTES);
  model.workspace = allocate(model.workspace_bytes = NET_WORKSPACE_BYTES(1));
  input.data = allocate(method->inputs->most_bytes);
  output.data = allocate(output.bytes = (size_t)method->outputs->most_bytes);
  if (!input.data || !output.data) return refuse("there is too little memory");
  return net_init(&model) == XDSL_OK ? (int)(method->inputs->most_bytes / sizeof(float)) : -1;
}

// Gives the number of floats in the output, or -1.
EXPORTED("forward") int forward(size_t floats, int rank) {
  input.bytes = floats * sizeof(float);
  input.rank = rank;
  if (net_library()->methods[0].call(&model, &input, &output) != XDSL_OK) return -1;
  int count = 1;
  for (int axis = 0; axis < output.rank; ++axis) count *= (int)output.sizes[axis];
  return count;
}

EXPORTED("output") void *output_data(void) { return output.data; }

EXPORTED("error") const char *error(void) { return model.error; }
