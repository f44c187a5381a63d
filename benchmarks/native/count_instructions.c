// A plugin for qemu 10. Each time the guest calls getsid, it appends the number of instructions since the last such
// call to the file that its one argument names, as in `-plugin count_instructions.so,log=FILE`.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define GETSID 156

typedef uint64_t PluginId;
struct Block;

extern size_t qemu_plugin_tb_n_insns(const struct Block* block);
extern void qemu_plugin_register_vcpu_tb_trans_cb(PluginId id, void (*callback)(PluginId, struct Block*));
extern void qemu_plugin_register_vcpu_tb_exec_cb(
    struct Block* block, void (*callback)(unsigned, void*), int flags, void* data);
extern void qemu_plugin_register_vcpu_syscall_cb(PluginId id, void (*callback)(PluginId, unsigned, int64_t));

int qemu_plugin_version = 5;

static FILE* log_file;
static uint64_t since_mark;

static void count(unsigned core, void* instructions) { since_mark += (uintptr_t)instructions; }

static void instrument(PluginId id, struct Block* block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, count, 0, (void*)(uintptr_t)qemu_plugin_tb_n_insns(block));
}

static void report(PluginId id, unsigned core, int64_t call) {
  if (call != GETSID) return;
  fprintf(log_file, "%" PRIu64 "\n", since_mark);
  fflush(log_file);
  since_mark = 0;
}

int qemu_plugin_install(PluginId id, const void* info, int argc, char** argv) {
  if (argc != 1 || !(log_file = fopen(strchr(argv[0], '=') + 1, "w"))) return 1;
  qemu_plugin_register_vcpu_tb_trans_cb(id, instrument);
  qemu_plugin_register_vcpu_syscall_cb(id, report);
  return 0;
}
