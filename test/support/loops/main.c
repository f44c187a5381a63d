// Calls one kernel for each of two workers, as `Program.run` asks on the standard input, and writes its result.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern int (*const kernels[])(void *const *, const int64_t *, void *, int64_t, int64_t);
extern const int64_t scratch_bytes[];

static void take(void *to, size_t bytes) {
  if (fread(to, 1, bytes, stdin) != bytes) exit(2);
}

// Floats start as NaN.
static void *before_a_guard_page(size_t bytes) {
  size_t page = sysconf(_SC_PAGESIZE), usable = (bytes + page - 1) / page * page;
  char *start = mmap(0, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED || mprotect(start + usable, page, PROT_NONE)) exit(2);
  return memset(start + usable - bytes, 0xff, bytes);
}

int main(void) {
  struct { int64_t kernel, inputs, sizes; } call;
  take(&call, sizeof call);
  int64_t sizes[call.sizes + 1], bytes[call.inputs + 1];
  take(sizes, call.sizes * sizeof *sizes);
  take(bytes, sizeof bytes);

  void *tensors[call.inputs + 1];
  for (int i = 0; i <= call.inputs; i++) tensors[i] = before_a_guard_page(bytes[i]);
  for (int i = 0; i < call.inputs; i++) take(tensors[i], bytes[i]);
  for (int worker = 0; worker < 2; worker++) {
    if (kernels[call.kernel](tensors, sizes, before_a_guard_page(scratch_bytes[call.kernel]), worker, 2)) return 1;
  }
  fwrite(tensors[call.inputs], 1, bytes[call.inputs], stdout);
  return 0;
}
