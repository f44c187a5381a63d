// Runs .pte files as an app does, through Module, with XNNPACK's weights cache on.
//
//   runner [--no-cache] [--mmap | --buffer] [--share-arenas] [--mark] [--weights=PTD] [--library=SO]...
//          [--threads=N] [--at-once] FILE... <calls >results
//
// A call is the line `FILE_INDEX "METHOD" INPUT_COUNT` and its inputs; a result is the line `OUTPUT_COUNT` and the
// outputs. A value is one of these lines, and a tensor's bytes follow its line:
//
//   none | bool 1 | int 3 | float 0.5 | string "text" | tensor SCALAR_TYPE RANK SIZES... DIM_ORDER... BYTE_COUNT
//
// With --mark it uses one thread, and calls getsid before and after each call, where an emulator can count instructions.
// With --at-once each file has a thread, which makes its calls while the others make theirs.
#include <executorch/extension/data_loader/buffer_data_loader.h>
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>
#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/platform/runtime.h>

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <list>
#include <set>
#include <sstream>
#include <thread>

using executorch::extension::Module;
using executorch::extension::TensorPtr;
using executorch::runtime::Error;
using executorch::runtime::EValue;

// The wheel has no header for its thread pool.
namespace executorch::extension::threadpool {
class ThreadPool {
 public:
  bool _unsafe_reset_threadpool(uint32_t threads);
};
ThreadPool* get_threadpool();
}  // namespace executorch::extension::threadpool

namespace {

constexpr int kRuntimeError = 2;

void require_ok(Error error) {
  if (error != Error::Ok) {
    std::cerr << "error 0x" << std::hex << static_cast<int>(error) << '\n';
    std::exit(kRuntimeError);
  }
}

template <typename Stored, typename Parsed = Stored>
std::vector<Stored> read_numbers(size_t count) {
  std::vector<Stored> numbers;
  for (Parsed number; numbers.size() < count && std::cin >> number;) {
    numbers.push_back(number);
  }
  return numbers;
}

TensorPtr read_tensor() {
  int type;
  size_t rank, bytes;
  std::cin >> type >> rank;
  auto sizes = read_numbers<executorch::aten::SizesType>(rank);
  auto order = read_numbers<executorch::aten::DimOrderType, int>(rank);
  std::cin >> bytes;
  std::vector<uint8_t> data(bytes);
  std::cin.ignore().read(reinterpret_cast<char*>(data.data()), bytes);
  return executorch::extension::make_tensor_ptr(
      sizes, std::move(data), order, {}, static_cast<executorch::aten::ScalarType>(type));
}

// `tensors` owns what the value points to.
EValue read_value(std::vector<TensorPtr>& tensors) {
  std::string kind, number;
  std::cin >> kind;
  if (kind == "none") return {};
  if (kind == "tensor") return *tensors.emplace_back(read_tensor());
  std::cin >> number;
  if (kind == "float") return std::strtod(number.c_str(), nullptr);
  if (kind == "bool") return number == "1";
  return static_cast<int64_t>(std::stoll(number));
}

void write_value(std::ostream& out, const EValue& value) {
  if (value.isTensor()) {
    const auto& tensor = value.toTensor();
    out << "tensor " << static_cast<int>(tensor.scalar_type()) << ' ' << tensor.dim() << ' ';
    for (int size : tensor.sizes()) out << size << ' ';
    for (int axis : tensor.dim_order()) out << axis << ' ';
    out << tensor.nbytes() << '\n';
    out.write(tensor.const_data_ptr<char>(), tensor.nbytes());
  } else if (value.isBool()) {
    out << "bool " << value.toBool() << '\n';
  } else if (value.isInt()) {
    out << "int " << value.toInt() << '\n';
  } else if (value.isDouble()) {
    out << "float " << std::setprecision(17) << value.toDouble() << '\n';
  } else if (value.isString()) {
    out << "string " << std::quoted(value.toString()) << '\n';
  } else {
    out << "none\n";
  }
}

struct Call {
  size_t file;
  std::string method;
  std::vector<TensorPtr> tensors;
  std::vector<EValue> inputs;
  std::ostringstream result;
};

bool read_call(Call& call) {
  size_t count;
  if (!(std::cin >> call.file >> std::quoted(call.method) >> count)) return false;
  while (call.inputs.size() < count) call.inputs.push_back(read_value(call.tensors));
  return true;
}

void execute(Module& module, Call& call, bool mark) {
  if (mark) getsid(0);
  const auto outputs = module.execute(call.method, call.inputs);
  if (mark) getsid(0);
  require_ok(outputs.error());
  call.result << outputs->size() << '\n';
  for (const auto& output : *outputs) write_value(call.result, output);
}

void run_in_turn(std::vector<std::unique_ptr<Module>>& modules, bool mark) {
  for (Call call; read_call(call); call = {}) {
    execute(*modules.at(call.file), call, mark);
    std::cout << call.result.view() << std::flush;
  }
}

void run_at_once(std::vector<std::unique_ptr<Module>>& modules) {
  std::list<Call> calls;
  for (Call call; read_call(call); call = {}) calls.push_back(std::move(call));
  std::vector<std::thread> threads;
  for (size_t file = 0; file < modules.size(); ++file) {
    threads.emplace_back([&, file] {
      for (Call& call : calls) {
        if (call.file == file) execute(*modules[file], call, false);
      }
    });
  }
  for (auto& thread : threads) thread.join();
  for (const Call& call : calls) std::cout << call.result.view();
}

}  // namespace

int main(int argc, char** argv) {
  std::set<std::string> flags;
  std::vector<std::string> paths;
  std::vector<std::string> weights, libraries;
  int threads = 0;
  for (std::string argument : std::vector<char*>(argv + 1, argv + argc)) {
    const std::string value = argument.substr(argument.find('=') + 1);
    if (argument.starts_with("--weights=")) weights.push_back(value);
    if (argument.starts_with("--library=")) libraries.push_back(value);
    if (argument.starts_with("--threads=")) threads = std::stoi(value);
    argument.starts_with("--") ? void(flags.insert(argument)) : paths.push_back(argument);
  }

  executorch::runtime::runtime_init();
  for (const auto& library : libraries) {
    if (!dlopen(library.c_str(), RTLD_NOW)) return std::cerr << dlerror() << '\n', kRuntimeError;
  }
  executorch::runtime::BackendOptions<1> options;
  require_ok(options.set_option("weight_cache_enabled", !flags.contains("--no-cache")));
  require_ok(executorch::runtime::set_option("XnnpackBackend", options.view()));

  const bool mark = flags.contains("--mark");
  if (mark) threads = 1;
  if (threads) executorch::extension::threadpool::get_threadpool()->_unsafe_reset_threadpool(threads);

  const bool share = flags.contains("--share-arenas");
  std::list<std::string> buffers;
  std::vector<std::unique_ptr<Module>> modules;
  for (const auto& path : paths) {
    if (flags.contains("--buffer")) {
      std::ifstream file(path, std::ios::binary);
      const auto& data = buffers.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
      auto loader = std::make_unique<executorch::extension::BufferDataLoader>(data.data(), data.size());
      modules.push_back(std::make_unique<Module>(std::move(loader), nullptr, nullptr, nullptr, nullptr, share));
    } else {
      const auto mode = flags.contains("--mmap") ? Module::LoadMode::Mmap : Module::LoadMode::File;
      modules.push_back(std::make_unique<Module>(path, weights, mode, nullptr, nullptr, nullptr, share));
    }
  }

  flags.contains("--at-once") ? run_at_once(modules) : run_in_turn(modules, mark);
}
