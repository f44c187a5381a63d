// The types are the same for every model, so that a program may include several such headers.
#ifndef XDSL_TYPES_1
#define XDSL_TYPES_1

typedef enum xdsl_status {
  XDSL_OK,
  XDSL_BAD_WEIGHTS,      // They are another model's, cut short, damaged or misaligned.
  XDSL_BAD_MEMORY,       // The state or the workspace is too small, or `init` has not succeeded.
  XDSL_UNSUPPORTED_CPU,  // It lacks the vector unit that the model was compiled for.
  XDSL_BAD_INPUT,        // An input has another type or other sizes than the model was exported for.
  XDSL_BAD_OUTPUT,       // An output has too little room.
  XDSL_CHECK_FAILED      // An index is out of range, or one of the model's assertions does not hold.
} xdsl_status;

typedef enum xdsl_type {
  XDSL_TYPE_FLOAT32 = 1,
  XDSL_TYPE_FLOAT64,
  XDSL_TYPE_FLOAT16,
  XDSL_TYPE_BFLOAT16,
  XDSL_TYPE_INT64,
  XDSL_TYPE_INT32,
  XDSL_TYPE_INT16,
  XDSL_TYPE_INT8,
  XDSL_TYPE_UINT8,
  XDSL_TYPE_BOOL  // a byte that is 0 or 1
} xdsl_type;

#define XDSL_MAX_RANK 8

// Elements in row-major order. For an output, give `data` and `bytes`, and the call fills in the rest.
typedef struct xdsl_tensor {
  void *data;
  size_t bytes;  // how much room there is at `data`
  xdsl_type type;
  int rank;
  int64_t sizes[XDSL_MAX_RANK];
} xdsl_tensor;

// Calls task(context, i) once for each i below `count`, in any order or at once, and returns when all have.
typedef void (*xdsl_task)(void *context, int index);
typedef void (*xdsl_parallel_for)(void *pool, xdsl_task task, void *context, int count);

// One instance of a model, for one call at a time. All its memory is yours. Start from zeros, and set what you need.
typedef struct xdsl_model {
  const void *weights;  // the .weights file, aligned to 8 bytes, and for speed to 64; instances may share it
  size_t weights_bytes;
  void *state;  // what calls leave for later ones, aligned to 8 bytes; a copy of the bytes is a snapshot
  size_t state_bytes;
  void *workspace;  // holds nothing between calls
  size_t workspace_bytes;

  xdsl_parallel_for parallel_for;  // optional
  void *pool;                      // its first argument
  int workers;                     // its `count`

  const char *error;    // after a failure, its reason in words
  const void *kernels;  // set by `init`
} xdsl_model;

// The rest describes a model, for code that is to serve any.

typedef struct xdsl_tensor_info {
  const char *name;
  xdsl_type type;
  int element_bytes;
  int rank;
  int64_t least[XDSL_MAX_RANK], most[XDSL_MAX_RANK];  // the bounds of each size
  uint64_t most_bytes;
} xdsl_tensor_info;

typedef struct xdsl_method {
  const char *name;
  int input_count;
  const xdsl_tensor_info *inputs;
  int output_count;
  const xdsl_tensor_info *outputs;
  xdsl_status (*call)(xdsl_model *model, const xdsl_tensor *inputs, xdsl_tensor *outputs);
} xdsl_method;

typedef struct xdsl_library {
  uint64_t weights_bytes, state_bytes;
  uint64_t workspace_bytes, worker_bytes;  // The workspace takes the first, and the second for each worker.
  xdsl_status (*init)(xdsl_model *model);
  xdsl_status (*reset)(xdsl_model *model);
  int method_count;
  const xdsl_method *methods;
} xdsl_library;

#endif
