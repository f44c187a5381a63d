// What an app may count on, with two models in one program. test_folder.py makes them.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "memory/memory.h"
#include "wide/wide.h"

enum { WORKERS = 3, WIDE = 64 * 96 };

// Each block is as small as the header allows, so that the sanitizer sees any byte beyond it.
static xdsl_model loaded(const char *path, const xdsl_library *library) {
  xdsl_model model = {.weights_bytes = library->weights_bytes, .state_bytes = library->state_bytes};
  model.workspace_bytes = library->workspace_bytes + library->worker_bytes;
  void *weights = malloc(model.weights_bytes);
  FILE *file = fopen(path, "rb");
  assert(fread(weights, 1, model.weights_bytes, file) == model.weights_bytes && getc(file) == EOF && !fclose(file));
  model.weights = weights;
  model.state = model.state_bytes ? malloc(model.state_bytes) : NULL;
  model.workspace = malloc(model.workspace_bytes);
  return model;
}

static void backwards(void *calls, xdsl_task task, void *context, int count) {
  ++*(int *)calls;
  while (count--) task(context, count);
}

static xdsl_status store(xdsl_model *model, float value, int64_t position, int64_t token, size_t room) {
  float rows[2] = {value, value}, found[2];
  int64_t positions[2] = {0, position};
  const xdsl_tensor inputs[] = {
      {rows, sizeof rows, XDSL_TYPE_FLOAT32, 1, {2}},
      {positions, sizeof positions, XDSL_TYPE_INT64, 1, {2}},
      {&token, sizeof token, XDSL_TYPE_INT64, 1, {1}},
  };
  xdsl_tensor output = {.data = found, .bytes = room};
  return memory_store(model, inputs, &output);
}

static float total(xdsl_model *model) {
  float sum;
  xdsl_tensor output = {.data = &sum, .bytes = sizeof sum};
  assert(memory_total(model, NULL, &output) == XDSL_OK && output.rank == 0 && !model->error);
  return sum;
}

static void check_state(xdsl_model *model) {
  assert(store(model, 5, 1, 0, 4) == XDSL_BAD_MEMORY);
  assert(memory_init(model) == XDSL_OK && total(model) == 4);
  assert(store(model, 5, 1, 0, 4) == XDSL_OK && total(model) == 12);

  // Each of these fails once a row is written.
  assert(store(model, 9, 4, 0, 4) == XDSL_CHECK_FAILED && total(model) == 12);
  assert(store(model, 9, 0, 4, 4) == XDSL_CHECK_FAILED && total(model) == 12);
  assert(store(model, 9, 2, 0, 3) == XDSL_BAD_OUTPUT && total(model) == 12);

  _Alignas(8) char snapshot[MEMORY_STATE_BYTES];
  memcpy(snapshot, model->state, sizeof snapshot);
  xdsl_model other = *model;
  other.state = snapshot;
  assert(memory_reset(model) == XDSL_OK && total(model) == 4 && total(&other) == 12);
  other.state_bytes -= 1;
  assert(memory_reset(&other) == XDSL_BAD_MEMORY && strstr(other.error, "state"));
}

static void check_weights(xdsl_model model, const xdsl_model *another) {
  xdsl_model wrong = model;
  wrong.weights = another->weights;
  wrong.weights_bytes = another->weights_bytes;
  assert(wide_init(&wrong) == XDSL_BAD_WEIGHTS);
  char *middle = (char *)model.weights + model.weights_bytes / 2;
  *middle ^= 1;
  assert(wide_init(&model) == XDSL_BAD_WEIGHTS && strstr(model.error, "damaged"));
  assert(wide_reset(&model) == XDSL_BAD_MEMORY);
  *middle ^= 1;
  assert(wide_init(&model) == XDSL_OK && memory_reset(&model) == XDSL_BAD_MEMORY && wide_init(NULL) == XDSL_BAD_MEMORY);
}

static void check_calls(xdsl_model *model) {
  static float x[WIDE], alone[WIDE], shared[WIDE];
  for (int i = 0; i < WIDE; ++i) x[i] = (float)(i % 13) - 6;
  xdsl_tensor input = {x, sizeof x, XDSL_TYPE_FLOAT32, 2, {64, 96}}, output = {.data = alone, .bytes = sizeof alone};
  assert(wide_init(model) == XDSL_OK && wide_forward(model, &input, &output) == XDSL_OK);
  assert(output.type == XDSL_TYPE_FLOAT32 && output.rank == 2 && output.sizes[0] == 64 && output.sizes[1] == 96);

  const xdsl_tensor bad[] = {
      {x, sizeof x - 1, XDSL_TYPE_FLOAT32, 2, {64, 96}}, {x, sizeof x, XDSL_TYPE_INT32, 2, {64, 96}},
      {x, sizeof x, XDSL_TYPE_FLOAT32, 2, {96, 64}},     {x, sizeof x, XDSL_TYPE_FLOAT32, 3, {64, 96, 1}},
      {NULL, sizeof x, XDSL_TYPE_FLOAT32, 2, {64, 96}},  {(char *)x + 1, sizeof x, XDSL_TYPE_FLOAT32, 2, {64, 96}},
  };
  for (size_t i = 0; i < sizeof bad / sizeof *bad; ++i) assert(wide_forward(model, &bad[i], &output) == XDSL_BAD_INPUT);
  assert(wide_forward(model, NULL, &output) == XDSL_BAD_INPUT && wide_forward(model, &input, NULL) == XDSL_BAD_OUTPUT);

  int calls = 0;
  output.data = shared;
  model->parallel_for = backwards;
  model->pool = &calls;
  model->workers = WORKERS;
  model->workspace_bytes = WIDE_WORKSPACE_BYTES(WORKERS) - 1;
  model->workspace = realloc(model->workspace, model->workspace_bytes + 1);
  assert(wide_forward(model, &input, &output) == XDSL_BAD_MEMORY);
  model->workspace_bytes += 1;
  assert(wide_forward(model, &input, &output) == XDSL_OK && calls && !memcmp(alone, shared, sizeof alone));
}

int main(void) {
  static xdsl_model memory, wide;
  memory = loaded("memory/memory.weights", memory_library());
  wide = loaded("wide/wide.weights", wide_library());
  check_state(&memory);
  check_weights(wide, &memory);
  check_calls(&wide);
  puts("done");
  return 0;
}
