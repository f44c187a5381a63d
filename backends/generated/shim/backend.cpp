// The ExecuTorch back end that runs generated kernels. It is the same for every model.
//
// The runtime has room for few back ends. So only the first library in a process registers this one, and the others
// add their programs to it.
#include <executorch/runtime/backend/interface.h>
#include <stdio.h>

#include "delegate.h"

namespace xdsl_kernels {

// What one library knows of another's back end, which may come from another compiler. In an unnamed namespace, a
// compiler would take this file's subclass to be the only one.
class Registry : public executorch::runtime::BackendInterface {
 public:
  virtual XdslProgram* add(XdslProgram* program) = 0;
};

}  // namespace xdsl_kernels

namespace {

constexpr char kBackendId[] = "GeneratedKernels1";

class GeneratedKernels final : public xdsl_kernels::Registry {
 public:
  // The dynamic linker runs one library's constructor at a time, but methods may be loading meanwhile.
  XdslProgram* add(XdslProgram* program) override {
    if (XdslProgram* earlier = find(program->digest)) return earlier;
    program->next = programs_;
    programs_ = program;
    return program;
  }

  bool is_available() const override { return true; }

  Result<DelegateHandle*> init(BackendInitContext& context, FreeableBuffer* payload, ArrayRef<CompileSpec>)
      const override {
    Header header;
    const char* bytes = static_cast<const char*>(payload->data());
    ET_CHECK_OR_RETURN_ERROR(
        payload->size() >= sizeof header && !memcmp(bytes, "XGK1", sizeof header.magic), DelegateInvalidCompatibility,
        "The file is damaged: a call of generated kernels has no header");
    memcpy(&header, bytes, sizeof header);
    const XdslProgram* program = find(header.digest);
    ET_CHECK_OR_RETURN_ERROR(
        program, DelegateInvalidCompatibility,
        "No loaded library has this file's generated kernels (digest %.32s). Load the library that was saved with it",
        header.digest);
    ET_CHECK_OR_RETURN_ERROR(
        header.entry < uint32_t(program->entry_count), InvalidProgram,
        "The file is damaged: its generated kernels have no call %u", header.entry);
    const XdslVariant* variant = xdsl_best_variant(program);
    ET_CHECK_OR_RETURN_ERROR(
        variant, DelegateInvalidCompatibility,
        "This CPU cannot run the file's generated kernels, which need %s. Compile the model for another target",
        program->needs);

    void* memory = malloc(sizeof(Delegate));
    if (!memory) return Error::MemoryAllocationFailed;
    Delegate* delegate = new (memory) Delegate(*program, *variant, header.entry, shared_);
    const Span<const char> rest(bytes + sizeof header, payload->size() - sizeof header);
    if (const Error error = delegate->load_weights(header, rest, context.get_named_data_map()); error != Error::Ok) {
      destroy(delegate);
      return error;
    }
    payload->Free();
    return delegate;
  }

  Error execute(BackendExecutionContext&, DelegateHandle* handle, Span<EValue*> arguments) const override {
    return static_cast<const Delegate*>(handle)->execute(arguments);
  }

  void destroy(DelegateHandle* handle) const override {
    if (!handle) return;
    static_cast<Delegate*>(handle)->~Delegate();
    free(handle);
  }

 private:
  XdslProgram* find(const char* digest) const {
    XdslProgram* program = programs_;
    while (program && memcmp(program->digest, digest, kDigestLength)) program = program->next;
    return program;
  }

  std::atomic<XdslProgram*> programs_{nullptr};
  mutable Shared shared_;
};

}  // namespace

XDSL_INTERNAL XdslProgram* xdsl_kernels_add(XdslProgram* program) {
  using xdsl_kernels::Registry;
  if (BackendInterface* first = get_backend_class(kBackendId)) return static_cast<Registry*>(first)->add(program);
  // It is never destroyed, since a model may outlive this file's static objects.
  alignas(GeneratedKernels) static char storage[sizeof(GeneratedKernels)];
  auto* backend = new (storage) GeneratedKernels;
  backend->add(program);
  if (register_backend({kBackendId, backend}) != Error::Ok) {
    fputs("Generated kernels could not register their back end with the ExecuTorch runtime\n", stderr);
  }
  return program;
}
