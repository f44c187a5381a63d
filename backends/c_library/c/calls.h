// What the methods of every model do alike: check the caller's memory and tensors, run kernels, and undo a failed call.
//
// It follows the model's own header, and a definition of MOST_OPERANDS.
#pragma once

#include "sizes.h"
#include "tables.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The weights are for little-endian CPUs."
#endif

// Every method and every table has the same form, whatever it needs of that.
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"

#define HELPER static __attribute__((unused))

enum { LEAST_ALIGNMENT = 8, CACHE_LINE = 64 };

// Tensors of different types take turns in the same memory.
typedef float __attribute__((may_alias)) any_float32;
typedef double __attribute__((may_alias)) any_float64;
typedef uint16_t __attribute__((may_alias)) any_float16, any_bfloat16;
typedef int64_t __attribute__((may_alias)) any_int64;
typedef int32_t __attribute__((may_alias)) any_int32;
typedef int16_t __attribute__((may_alias)) any_int16;
typedef int8_t __attribute__((may_alias)) any_int8;
typedef uint8_t __attribute__((may_alias)) any_uint8, any_bool;
typedef uint32_t __attribute__((may_alias)) any_word;

// A buffer of the state, and where its first value lies among the weights. Zeros lie nowhere.
typedef struct {
  uint64_t at, bytes;
  int64_t initial;
} StateBuffer;

typedef struct {
  const xdsl_library *library;
  uint64_t checksum;
  const char *unsupported;  // the message for a CPU that can run no variant
  int variant_count;
  const XdslVariant *variants;
  int buffer_count;
  const StateBuffer *buffers;
} Program;

typedef struct {
  xdsl_model *model;
  const XdslKernel *const *kernels;
  char *workspace;
  char *scratch;
  size_t worker_bytes;
  int workers;
  char *journal;  // the state's old contents, wherever this call has written to it
  size_t journal_bytes;
} Call;

#define REQUIRE(model, condition, status, reason) \
  do {                                            \
    if (!(condition)) {                           \
      (model)->error = (reason);                  \
      return (status);                            \
    }                                             \
  } while (0)
#define CHECK(condition, reason) REQUIRE(call->model, condition, XDSL_CHECK_FAILED, reason)
#define CHECK_INPUT(condition, reason) REQUIRE(call->model, condition, XDSL_BAD_INPUT, reason)
#define CHECK_OUTPUT(condition, reason) REQUIRE(call->model, condition, XDSL_BAD_OUTPUT, reason)
#define CHECK_INDEX(condition) CHECK(condition, "an index is out of range")

HELPER int is_aligned(const void *address, size_t alignment) { return (uintptr_t)address % alignment == 0; }

// An empty tensor may have no address.
HELPER void copy(void *to, const void *from, int64_t bytes) {
  if (bytes > 0) __builtin_memmove(to, from, (size_t)bytes);
}

HELPER int on_any_cpu(void) { return 1; }

// Setting up

HELPER int workers_of(const xdsl_model *model) { return model->parallel_for && model->workers > 1 ? model->workers : 1; }

HELPER xdsl_status check_memory(const Program *program, xdsl_model *model) {
  const xdsl_library *needs = program->library;
  const uint64_t workspace_bytes = needs->workspace_bytes + needs->worker_bytes * (uint64_t)workers_of(model);
  const int has_state = model->state && model->state_bytes >= needs->state_bytes;
  REQUIRE(model, model->weights && model->weights_bytes == needs->weights_bytes, XDSL_BAD_WEIGHTS,
          "the weights have the wrong size: they are another model's, or cut short");
  REQUIRE(model, is_aligned(model->weights, LEAST_ALIGNMENT), XDSL_BAD_WEIGHTS, "the weights are not aligned to 8 bytes");
  REQUIRE(model, has_state || !needs->state_bytes, XDSL_BAD_MEMORY, "the state is too small");
  REQUIRE(model, is_aligned(model->state, LEAST_ALIGNMENT), XDSL_BAD_MEMORY, "the state is not aligned to 8 bytes");
  REQUIRE(model, model->workspace && model->workspace_bytes >= workspace_bytes, XDSL_BAD_MEMORY,
          "the workspace is too small");
  return XDSL_OK;
}

HELPER xdsl_status check_ready(const Program *program, xdsl_model *model) {
  if (!model) return XDSL_BAD_MEMORY;
  int is_ready = 0;
  for (int i = 0; i < program->variant_count; ++i) is_ready |= model->kernels == &program->variants[i];
  REQUIRE(model, is_ready, XDSL_BAD_MEMORY, "this model's init has not succeeded");
  model->error = 0;
  return check_memory(program, model);
}

// Each word counts as often as it is far from the end, so that words which change places show too.
HELPER uint64_t checksum_of(const any_word *words, size_t count) {
  uint64_t sum = 0, sum_of_sums = 0;
  for (size_t i = 0; i < count; ++i) {
    sum += words[i];
    sum_of_sums += sum;
  }
  return sum_of_sums;
}

HELPER xdsl_status reset_model(const Program *program, xdsl_model *model) {
  const xdsl_status status = check_ready(program, model);
  for (int i = 0; i < program->buffer_count && status == XDSL_OK; ++i) {
    const StateBuffer *buffer = &program->buffers[i];
    char *to = (char *)model->state + buffer->at;
    if (buffer->initial < 0) {
      __builtin_memset(to, 0, (size_t)buffer->bytes);
    } else {
      copy(to, (const char *)model->weights + buffer->initial, (int64_t)buffer->bytes);
    }
  }
  return status;
}

HELPER xdsl_status init_model(const Program *program, xdsl_model *model) {
  if (!model) return XDSL_BAD_MEMORY;
  model->kernels = 0;
  const xdsl_status status = check_memory(program, model);
  if (status != XDSL_OK) return status;
  REQUIRE(model, checksum_of(model->weights, model->weights_bytes / sizeof(any_word)) == program->checksum,
          XDSL_BAD_WEIGHTS, "the weights are not those that were saved with this code, or are damaged");
  for (int i = 0; i < program->variant_count && !model->kernels; ++i) {
    if (program->variants[i].is_supported()) model->kernels = &program->variants[i];
  }
  REQUIRE(model, model->kernels, XDSL_UNSUPPORTED_CPU, program->unsupported);
  return reset_model(program, model);
}

// Inputs and outputs

// Its sizes are within their bounds, so this cannot overflow.
HELPER int has_room(const xdsl_tensor *tensor, const xdsl_tensor_info *info) {
  uint64_t bytes = (uint64_t)info->element_bytes;
  for (int axis = 0; axis < tensor->rank; ++axis) bytes *= (uint64_t)tensor->sizes[axis];
  return !bytes || (tensor->data && tensor->bytes >= bytes);
}

HELPER int input_fits(const xdsl_tensor *input, const xdsl_tensor_info *info) {
  if (input->type != info->type || input->rank != info->rank) return 0;
  for (int axis = 0; axis < info->rank; ++axis) {
    if (input->sizes[axis] < info->least[axis] || input->sizes[axis] > info->most[axis]) return 0;
  }
  return 1;
}

HELPER int input_has_data(const xdsl_tensor *input, const xdsl_tensor_info *info) {
  return has_room(input, info) && is_aligned(input->data, (size_t)info->element_bytes);
}

HELPER void describe_output(xdsl_tensor *output, const xdsl_tensor_info *info, const int64_t *sizes) {
  output->type = info->type;
  output->rank = info->rank;
  for (int axis = 0; axis < info->rank; ++axis) output->sizes[axis] = sizes[axis];
}

// Kernels

typedef struct {
  const Call *call;
  const XdslKernel *kernel;
  void *tensors[MOST_OPERANDS];
  int64_t integers[MOST_OPERANDS];
  int has_failed;
} Step;

HELPER void run_share(void *context, int worker) {
  Step *step = context;
  char *scratch = step->call->scratch + (size_t)worker * step->call->worker_bytes;
  if (step->kernel->run(step->tensors, step->integers, scratch, worker, step->call->workers)) {
    __atomic_store_n(&step->has_failed, 1, __ATOMIC_RELAXED);
  }
}

// Gives 0 if an index is out of range. `tensors` and `integers` each have a place for every argument.
HELPER int run_steps(const Call *call, const XdslEntry *entry, const int64_t *weights_at, void *const *tensors,
                     const int64_t *integers, char *workspace) {
  const xdsl_model *model = call->model;
  for (const XdslStep *row = entry->steps; row < entry->steps + entry->step_count; ++row) {
    Step step = {.call = call, .kernel = call->kernels[row->kernel]};
    for (int i = 0; i < row->integer_count; ++i) step.integers[i] = integers[row->integers[i]];
    for (int i = 0; i < row->tensor_count; ++i) {
      const XdslPlace place = row->tensors[i];
      step.tensors[i] = place.region == XDSL_WORKSPACE ? workspace + place.at
                        : place.region == XDSL_WEIGHT  ? (char *)model->weights + weights_at[place.at]
                                                       : tensors[place.at];
    }
    if (row->threads == XDSL_PARALLEL && call->workers > 1) {
      model->parallel_for(model->pool, run_share, &step, call->workers);
    } else {
      step.has_failed = step.kernel->run(step.tensors, step.integers, call->scratch, 0, 1);
    }
    if (step.has_failed) return 0;
  }
  return 1;
}

// Writes to state

// In the journal, it follows the bytes that it speaks of.
typedef struct {
  uint64_t at, bytes;
} Note;

HELPER void remember(Call *call, const char *place, int64_t bytes) {
  const Note note = {(uint64_t)(place - (char *)call->model->state), (uint64_t)bytes};
  copy(call->journal + call->journal_bytes, place, bytes);
  copy(call->journal + call->journal_bytes + bytes, &note, sizeof note);
  call->journal_bytes += (size_t)bytes + sizeof note;
}

HELPER void undo(Call *call) {
  while (call->journal_bytes) {
    Note note;
    copy(&note, call->journal + call->journal_bytes - sizeof note, sizeof note);
    call->journal_bytes -= sizeof note + (size_t)note.bytes;
    copy((char *)call->model->state + note.at, call->journal + call->journal_bytes, (int64_t)note.bytes);
  }
}

// target[:, positions] = rows, where the target is [blocks, size, row_bytes]. Gives 0 if a position is out of range.
HELPER int put_rows(Call *call, char *target, int is_state, int64_t blocks, int64_t size, int64_t row_bytes,
                    const void *positions, int64_t count, const char *rows) {
  for (int64_t row = 0; row < count; ++row) {
    const int64_t position = ((const any_int64 *)positions)[row];
    if (position < 0 || position >= size) return 0;
    for (int64_t block = 0; block < blocks; ++block) {
      char *place = target + (block * size + position) * row_bytes;
      if (is_state) remember(call, place, row_bytes);
      copy(place, rows + (block * count + row) * row_bytes, row_bytes);
    }
  }
  return 1;
}

// A call

typedef xdsl_status (*Body)(Call *call, const xdsl_tensor *inputs, xdsl_tensor *outputs);

HELPER xdsl_status call_method(const Program *program, Body body, xdsl_model *model, const xdsl_tensor *inputs,
                               xdsl_tensor *outputs) {
  xdsl_status status = check_ready(program, model);
  if (status != XDSL_OK) return status;
  Call call = {.model = model, .kernels = ((const XdslVariant *)model->kernels)->kernels, .workers = workers_of(model)};
  call.worker_bytes = (size_t)program->library->worker_bytes;
  call.scratch = (char *)model->workspace + -(uintptr_t)model->workspace % CACHE_LINE;
  call.workspace = call.scratch + (size_t)call.workers * call.worker_bytes;
  status = body(&call, inputs, outputs);
  if (status != XDSL_OK) undo(&call);
  return status;
}
