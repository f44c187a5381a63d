// classify MODEL.pte INPUT: runs a model with one float input, and prints the index and the value of its largest output.
// INPUT holds the raw float32 values, as `tensor.numpy().tofile(path)` writes them.
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>
#include <executorch/runtime/backend/interface.h>

#include <algorithm>
#include <fstream>
#include <iostream>

using executorch::aten::ScalarType;
using executorch::extension::Module;
using executorch::runtime::Error;

// The runtime's log, on standard error, has the reason behind a code.
int fail(const std::string& what, Error error = Error::Ok) {
  std::cerr << "classify: " << what;
  if (error != Error::Ok) std::cerr << " (error 0x" << std::hex << static_cast<int>(error) << ")";
  std::cerr << '\n';
  return 1;
}

int main(int argc, char** argv) {
  if (argc != 3) return fail("usage: classify MODEL.pte INPUT");
  Module module(argv[1], Module::LoadMode::Mmap);

  // Android and iOS builds have the weights cache on already. It must be set before a method loads.
  executorch::runtime::BackendOptions<1> options;
  options.set_option("weight_cache_enabled", true);
  if (Error error = executorch::runtime::set_option("XnnpackBackend", options.view()); error != Error::Ok) {
    return fail("the XNNPACK backend is not linked", error);
  }

  const auto method = module.method_meta("forward");
  if (!method.ok()) return fail(std::string("cannot load ") + argv[1], method.error());
  const auto declared = method->input_tensor_meta(0);
  if (method->num_inputs() != 1 || !declared.ok() || declared->scalar_type() != ScalarType::Float) {
    return fail("the model must take one float tensor");
  }

  const auto input = executorch::extension::empty({declared->sizes().begin(), declared->sizes().end()});
  std::ifstream file(argv[2], std::ios::binary);
  if (!file.read(input->mutable_data_ptr<char>(), input->nbytes()) || file.peek() != EOF) {
    return fail(std::string(argv[2]) + " must hold " + std::to_string(input->numel()) + " floats");
  }

  // The outputs point into the module's memory, and last until its next call.
  const auto outputs = module.forward(input);
  if (!outputs.ok()) return fail("forward failed", outputs.error());
  if (outputs->empty() || !outputs->front().isTensor() ||
      outputs->front().toTensor().scalar_type() != ScalarType::Float) {
    return fail("the model must give a float tensor");
  }
  const auto& scores = outputs->front().toTensor();
  const float* first = scores.const_data_ptr<float>();
  const float* best = std::max_element(first, first + scores.numel());
  std::cout << best - first << ' ' << *best << '\n';
}
