// The runtime's side of the back end in test_small_backend.py. The payload is the name of one element-wise function.
#include <cmath>
#include <string>

#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/core/exec_aten/util/tensor_util.h>

using namespace executorch::runtime;

namespace {

using Function = float (*)(float);

class Unary final : public BackendInterface {
  bool is_available() const override { return true; }

  Result<DelegateHandle*> init(BackendInitContext&, FreeableBuffer* payload, ArrayRef<CompileSpec>) const override {
    const std::string name(static_cast<const char*>(payload->data()), payload->size());
    Function function = nullptr;
    if (name == "aten.erf") function = [](float x) { return std::erf(x); };
    if (name == "aten.silu") function = [](float x) { return x / (1 + std::exp(-x)); };
    if (!function) return Error::DelegateInvalidCompatibility;
    return reinterpret_cast<DelegateHandle*>(function);
  }

  Error execute(BackendExecutionContext&, DelegateHandle* handle, Span<EValue*> arguments) const override {
    auto input = arguments[0]->toTensor(), output = arguments[1]->toTensor();
    ET_CHECK_OK_OR_RETURN_ERROR(resize_tensor(output, input.sizes()));
    for (ssize_t i = 0; i < input.numel(); ++i) {
      output.mutable_data_ptr<float>()[i] = reinterpret_cast<Function>(handle)(input.const_data_ptr<float>()[i]);
    }
    return Error::Ok;
  }
};

Unary backend;
const Error registered = register_backend({"UnaryBackend", &backend});

}  // namespace
