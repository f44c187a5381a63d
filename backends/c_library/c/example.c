// Calls the model once on raw tensors in files, as `tensor.numpy().tofile(path)` writes them.
//
//   cc -O2 *.c -lm -lpthread -o example
//   ./example [-m METHOD] [-t THREADS] [-r REPEATS] WEIGHTS IN... OUT...
//
// An input's varying size follows from the length of its file. For several, name the sizes: image.raw:1x3x20x30.
// With -r it then calls the model so many more times, and prints the shortest time.
#include "@HEADER@"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if !defined(__wasm__)
#include <pthread.h>
#define HAS_THREADS 1
#endif
#if defined(__unix__) || defined(__APPLE__)
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#define HAS_MAPPING 1
#endif

static _Noreturn void fail(const char *subject, const char *reason) {
  fprintf(stderr, "example: %s: %s\n", subject, reason);
  exit(1);
}

static void *allocate(uint64_t bytes) {
  void *memory = bytes < SIZE_MAX - 64 ? aligned_alloc(64, (size_t)(bytes / 64 + 1) * 64) : NULL;
  if (!memory) fail("memory", "there is too little");
  return memory;
}

static void *read_file(const char *path, size_t *bytes) {
  FILE *file = fopen(path, "rb");
  if (!file || (getc(file) == EOF && ferror(file)) || fseek(file, 0, SEEK_END)) fail(path, strerror(errno));
  *bytes = (size_t)ftell(file);
  void *data = allocate(*bytes);
  rewind(file);
  if (fread(data, 1, *bytes, file) != *bytes) fail(path, "it cannot be read");
  fclose(file);
  return data;
}

// A mapped file takes no memory of the program's own, and may lie in large pages, which are quicker to read.
static const void *load_weights(const char *path, size_t *bytes) {
#ifdef HAS_MAPPING
  const int file = open(path, O_RDONLY);
  if (file < 0) fail(path, strerror(errno));
  *bytes = (size_t)lseek(file, 0, SEEK_END);
  const void *mapped = mmap(NULL, *bytes, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (mapped != MAP_FAILED) return mapped;
#endif
  return read_file(path, bytes);
}

static size_t bytes_of(const xdsl_tensor *tensor, const xdsl_tensor_info *info) {
  size_t bytes = (size_t)info->element_bytes;
  for (int axis = 0; axis < tensor->rank; ++axis) bytes *= (size_t)tensor->sizes[axis];
  return bytes;
}

// Takes sizes such as :1x3x20x30 off the end of a path, if it has them.
static int take_sizes(char *path, xdsl_tensor *tensor) {
  char *colon = strrchr(path, ':'), *rest = colon;
  if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789x")]) return 0;
  for (tensor->rank = 0; *rest && tensor->rank < XDSL_MAX_RANK;) {
    tensor->sizes[tensor->rank++] = strtoll(rest + 1, &rest, 10);
  }
  *colon = 0;
  return 1;
}

static xdsl_tensor read_input(char *path, const xdsl_tensor_info *info) {
  xdsl_tensor tensor = {.type = info->type, .rank = info->rank};
  memcpy(tensor.sizes, info->most, sizeof tensor.sizes);
  const int has_sizes = take_sizes(path, &tensor);
  tensor.data = read_file(path, &tensor.bytes);
  if (!has_sizes && tensor.bytes != info->most_bytes) {
    int64_t *varying = NULL;
    for (int axis = 0; axis < info->rank; ++axis) {
      if (info->least[axis] == info->most[axis]) continue;
      if (varying) fail(path, "several of its sizes vary; name them, as in image.raw:1x3x20x30");
      varying = &tensor.sizes[axis];
    }
    if (varying && info->most_bytes) *varying = (int64_t)(tensor.bytes / (info->most_bytes / (uint64_t)*varying));
  }
  if (tensor.bytes != bytes_of(&tensor, info)) {
    fprintf(stderr, "example: %s: it has %zu bytes, and %s takes %zu\n", path, tensor.bytes, info->name,
            bytes_of(&tensor, info));
    exit(1);
  }
  return tensor;
}

static void write_output(const char *path, const xdsl_tensor *tensor, const xdsl_tensor_info *info) {
  const size_t bytes = bytes_of(tensor, info);
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(tensor->data, 1, bytes, file) != bytes || fclose(file)) fail(path, strerror(errno));
  printf("%s: [", path);
  for (int axis = 0; axis < tensor->rank; ++axis) printf("%s%lld", axis ? ", " : "", (long long)tensor->sizes[axis]);
  printf("]\n");
}

#ifdef HAS_THREADS
// A small pool of threads. The one that calls the model works too.
typedef struct {
  pthread_mutex_t lock;
  pthread_cond_t has_work, is_done;
  xdsl_task task;
  void *context;
  int untaken, unfinished;
} Pool;

// The caller holds the lock.
static void take_tasks(Pool *pool) {
  while (pool->untaken) {
    const int index = --pool->untaken;
    pthread_mutex_unlock(&pool->lock);
    pool->task(pool->context, index);
    pthread_mutex_lock(&pool->lock);
    if (!--pool->unfinished) pthread_cond_signal(&pool->is_done);
  }
}

static void *serve(void *argument) {
  Pool *pool = argument;
  pthread_mutex_lock(&pool->lock);
  do take_tasks(pool);
  while (!pthread_cond_wait(&pool->has_work, &pool->lock));
  return NULL;
}

static void parallel_for(void *argument, xdsl_task task, void *context, int count) {
  Pool *pool = argument;
  pthread_mutex_lock(&pool->lock);
  pool->task = task;
  pool->context = context;
  pool->untaken = pool->unfinished = count;
  pthread_cond_broadcast(&pool->has_work);
  take_tasks(pool);
  while (pool->unfinished) pthread_cond_wait(&pool->is_done, &pool->lock);
  pthread_mutex_unlock(&pool->lock);
}

static void start_threads(xdsl_model *model) {
  static Pool pool = {
      .lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER, .is_done = PTHREAD_COND_INITIALIZER};
  for (int i = 1; i < model->workers; ++i) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, &pool) || pthread_detach(thread)) fail("-t", "a thread cannot be started");
  }
  model->parallel_for = parallel_for;
  model->pool = &pool;
}
#else
static void start_threads(xdsl_model *model) {
  if (model->workers > 1) fail("-t", "this build has no threads");
}
#endif

static double milliseconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static int count_after(char **flag) {
  char *end;
  const long count = strtol(flag[1], &end, 10);
  if (*end || count < 1 || count > 1000000) fail(*flag, "it takes a number from 1 to 1000000");
  return (int)count;
}

static const xdsl_method *method_named(const xdsl_library *library, const char *name) {
  if (!name && library->method_count == 1) return library->methods;
  for (int i = 0; i < library->method_count; ++i) {
    if (!strcmp(library->methods[i].name, name ? name : "forward")) return &library->methods[i];
  }
  fail(name ? name : "forward", "the model has no such method; name one with -m");
}

static int usage(const xdsl_method *method) {
  fprintf(stderr, "usage: example [-m METHOD] [-t THREADS] [-r REPEATS] WEIGHTS");
  for (int i = 0; i < method->input_count; ++i) fprintf(stderr, " %s", method->inputs[i].name);
  for (int i = 0; i < method->output_count; ++i) fprintf(stderr, " %s", method->outputs[i].name);
  fprintf(stderr, "\n");
  return 2;
}

int main(int argc, char **argv) {
  const xdsl_library *library = @PREFIX@_library();
  static xdsl_model model = {.workers = 1};
  const char *name = NULL;
  int repeats = 0;
  for (--argc, ++argv; argc > 1 && argv[0][0] == '-'; argc -= 2, argv += 2) {
    if (!strcmp(*argv, "-m")) name = argv[1];
    else if (!strcmp(*argv, "-t")) model.workers = count_after(argv);
    else if (!strcmp(*argv, "-r")) repeats = count_after(argv);
    else fail(*argv, "there is no such flag");
  }
  const xdsl_method *method = method_named(library, name);
  if (argc != 1 + method->input_count + method->output_count) return usage(method);

  start_threads(&model);
  model.weights = load_weights(argv[0], &model.weights_bytes);
  model.state = allocate(library->state_bytes);
  model.state_bytes = (size_t)library->state_bytes;
  const uint64_t workspace_bytes = library->workspace_bytes + library->worker_bytes * (uint64_t)model.workers;
  model.workspace = allocate(workspace_bytes);
  model.workspace_bytes = (size_t)workspace_bytes;
  if (library->init(&model) != XDSL_OK) fail(argv[0], model.error);

  static xdsl_tensor *inputs, *outputs;
  inputs = allocate(sizeof *inputs * (size_t)(argc - 1));
  outputs = inputs + method->input_count;
  for (int i = 0; i < method->input_count; ++i) inputs[i] = read_input(argv[1 + i], &method->inputs[i]);
  for (int i = 0; i < method->output_count; ++i) {
    const uint64_t bytes = method->outputs[i].most_bytes;
    outputs[i] = (xdsl_tensor){.data = allocate(bytes), .bytes = (size_t)bytes};
  }

  if (method->call(&model, inputs, outputs) != XDSL_OK) fail(method->name, model.error);
  for (int i = 0; i < method->output_count; ++i) {
    write_output(argv[1 + method->input_count + i], &outputs[i], &method->outputs[i]);
  }

  double shortest = 0;
  for (int i = 0; i < repeats; ++i) {
    const double start = milliseconds();
    if (method->call(&model, inputs, outputs) != XDSL_OK) fail(method->name, model.error);
    const double taken = milliseconds() - start;
    if (!i || taken < shortest) shortest = taken;
  }
  if (repeats) printf("%.3f ms\n", shortest);
  return 0;
}
