// Runs kernels on request, in memory that shows any access outside a tensor.
//
// A request is int64s: the kernel, the numbers of tensors and of sizes, the sizes, and each tensor's bytes with the
// result's last. The operands' contents follow. The answer is the kernel's status as an int64, and the result.

#define _DEFAULT_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef int Kernel(void *const *tensors, const int64_t *sizes, void *scratch, int64_t worker, int64_t workers);
extern Kernel *const kernels[];

enum Place { ON_THE_HEAP, BEFORE_A_GAP, AFTER_A_GAP };
struct Run {
  enum Place place;
  int workers, unwritten_byte;
};
// The last has more workers than most kernels have tasks.
static const struct Run runs[] = {
    {ON_THE_HEAP, 1, 0xff}, {BEFORE_A_GAP, 2, 0x00}, {ON_THE_HEAP, 3, 0x7f}, {AFTER_A_GAP, 11, 0xc1}};
static const struct Run *run;

enum { MOST = 1024 };
static struct {
  char *start;
  size_t bytes;
} held[MOST];
static int held_count;

static void fail(const char *reason) {
  fprintf(stderr, "%s\n", reason);
  exit(2);
}

// The kernels call this for each part of their scratch.
void *allocate(size_t bytes) {
  size_t page = sysconf(_SC_PAGESIZE), whole = (bytes + page - 1) / page * page;
  if (held_count == MOST) fail("too many allocations");
  char *start, *memory;
  if (run->place == ON_THE_HEAP) {
    memory = start = malloc(bytes);
  } else {
    start = mmap(NULL, whole + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start + page, whole, PROT_READ | PROT_WRITE)) fail("no memory");
    memory = start + page + (run->place == BEFORE_A_GAP ? whole - bytes : 0);
  }
  held[held_count].start = start;
  held[held_count++].bytes = whole + 2 * page;
  return memset(memory, run->unwritten_byte, bytes);
}

static void release_down_to(int count) {
  while (held_count > count) {
    held_count--;
    if (run->place == ON_THE_HEAP) free(held[held_count].start);
    else munmap(held[held_count].start, held[held_count].bytes);
  }
}

static void *received(size_t bytes) {
  void *data = malloc(bytes + 1);
  if (fread(data, 1, bytes, stdin) != bytes) fail("the request ends early");
  return data;
}

static void answer(Kernel *kernel, int64_t operands, int64_t size_count) {
  int64_t *sizes = received(8 * size_count), *bytes = received(8 * (operands + 1)), status = 0;
  void *contents[MOST], *tensors[MOST], *result = malloc(bytes[operands] + 1);
  for (int at = 0; at < operands; at++) contents[at] = received(bytes[at]);
  for (run = runs; run < runs + sizeof runs / sizeof *runs; run++) {
    int64_t failed = 0;
    for (int at = 0; at < operands; at++) tensors[at] = memcpy(allocate(bytes[at]), contents[at], bytes[at]);
    tensors[operands] = allocate(bytes[operands]);
    for (int worker = run->workers - 1; worker >= 0; worker--) {
      failed |= kernel(tensors, sizes, NULL, worker, run->workers);
      release_down_to(operands + 1);
    }
    if (run == runs) status = failed, memcpy(result, tensors[operands], bytes[operands]);
    if (failed != status || (!failed && memcmp(result, tensors[operands], bytes[operands])))
      fail("the result depends on the number of workers, or on memory that was never written");
    release_down_to(0);
  }
  fwrite(&status, 8, 1, stdout);
  fwrite(result, 1, bytes[operands], stdout);
  fflush(stdout);
  for (int at = 0; at < operands; at++) free(contents[at]);
  free(sizes), free(bytes), free(result);
}

int main(void) {
  int64_t header[3];
  while (fread(header, 8, 3, stdin) == 3) answer(kernels[header[0]], header[1], header[2]);
  return 0;
}
