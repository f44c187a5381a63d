// One delegate call: its weights, the checks of its arguments, and its steps.
#pragma once

#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/core/exec_aten/util/tensor_util.h>
#include <time.h>

#include <algorithm>

#include "buffers.h"
#include "tables.h"
#include "threads.h"
#include "weights.h"

namespace {

using namespace executorch::runtime;
using executorch::aten::SizesType;

constexpr int kDigestLength = 32;

// A payload is a header, a record for each weight, and then the small weights.
struct Header {
  char magic[4];
  char digest[kDigestLength];
  uint32_t entry;
  uint32_t weight_count;
  uint32_t inline_bytes;
};

struct WeightRecord {
  uint64_t bytes;
  uint64_t offset;       // among the small weights
  char key[kKeyLength];  // in the named data; a small weight has zeros
};

// What the calls of all models have in common.
struct Shared {
  BufferPool buffers;
  NamedWeights weights;
};

int64_t thread_count() {
#ifdef ET_USE_THREADPOOL
  const auto* pool = executorch::extension::threadpool::get_threadpool();
  return pool ? std::max<int64_t>(pool->get_thread_count(), 1) : 1;
#else
  return 1;
#endif
}

int64_t nanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * int64_t{1000000000} + now.tv_nsec;
}

// A delegate call that is loaded.
class Delegate {
 public:
  Delegate(const XdslProgram& program, const XdslVariant& variant, uint32_t number, Shared& shared)
      : program_(program), entry_(program.entries[number]), kernels_(variant.kernels),
        number_(number), shared_(shared) {
    shared_.buffers.add_user();
    for (const XdslStep& step : Span<const XdslStep>(entry_.steps, entry_.step_count)) {
      size_t& scratch = step.threads == XDSL_PARALLEL ? parallel_scratch_ : serial_scratch_;
      scratch = std::max(scratch, aligned(kernels_[step.kernel]->scratch_bytes));
      is_parallel_ |= step.threads == XDSL_PARALLEL;
      most_operands_ = std::max<size_t>({most_operands_, size_t(step.tensor_count), size_t(step.integer_count)});
    }
    size_count_ = entry_.input_count;
    for (size_t i = entry_.input_count; i < argument_count(); ++i) size_count_ += entry_.arguments[i].rank;
  }

  ~Delegate() {
    for (const Weight& weight : Span<Weight>(weights_, weight_count_)) {
      if (weight.named) shared_.weights.give_back(weight.named);
    }
    free(small_weights_);
    shared_.buffers.remove_user();
  }

  Error load_weights(const Header& header, Span<const char> rest, const NamedDataMap* named) {
    const size_t record_bytes = sizeof(WeightRecord) * entry_.weight_count;
    ET_CHECK_OR_RETURN_ERROR(
        header.weight_count == uint32_t(entry_.weight_count) && rest.size() == record_bytes + header.inline_bytes,
        InvalidProgram, "The file is damaged: its weights are not those of its generated kernels");
    // The file aligns a payload to less than a vector, and a load across two cache lines is slow.
    const size_t small_bytes = aligned(header.inline_bytes);
    small_weights_ = allocate_aligned(small_bytes + sizeof(Weight) * entry_.weight_count + 1);
    if (!small_weights_) return Error::MemoryAllocationFailed;
    memcpy(small_weights_, rest.data() + record_bytes, header.inline_bytes);
    weights_ = reinterpret_cast<Weight*>(small_weights_ + small_bytes);
    while (weight_count_ < entry_.weight_count) {
      WeightRecord record;
      memcpy(&record, rest.data() + sizeof record * weight_count_, sizeof record);
      ET_CHECK_OK_OR_RETURN_ERROR(load_weight(record, header.inline_bytes, named));
    }
    return Error::Ok;
  }

  Error execute(Span<EValue*> arguments) const {
    ET_CHECK_OR_RETURN_ERROR(
        arguments.size() == argument_count(), InvalidArgument, "Generated kernels take %zu arguments, not %zu",
        argument_count(), arguments.size());
    const int64_t workers = is_parallel_ ? thread_count() : 1;
    const size_t list_bytes = aligned(sizeof(int64_t) * (2 * argument_count() + size_count_ + 2 * most_operands_));
    const size_t scratch_bytes = std::max<size_t>(serial_scratch_, parallel_scratch_ * workers);
    BufferPool::Buffer* buffer = shared_.buffers.take(list_bytes + scratch_bytes + entry_.workspace_bytes);
    ET_CHECK_OR_RETURN_ERROR(buffer, MemoryAllocationFailed, "There is no memory for generated kernels to work in");

    Call call;
    call.workers = workers;
    call.integers = reinterpret_cast<int64_t*>(buffer->data());
    call.sizes = call.integers + argument_count();
    call.step_integers = call.sizes + size_count_;
    call.tensors = reinterpret_cast<void**>(call.step_integers + most_operands_);
    call.step_tensors = call.tensors + argument_count();
    call.scratch = buffer->data() + list_bytes;
    call.workspace = call.scratch + scratch_bytes;
    Error error = bind(arguments, call);
    if (error == Error::Ok) error = run_steps(call);
    shared_.buffers.give_back(buffer);
    return error;
  }

 private:
  struct Weight {
    const void* data;
    NamedWeights::Weight* named;
  };

  // The state of one call, all of it in a buffer of the pool.
  struct Call {
    int64_t workers;
    int64_t *integers, *sizes, *step_integers;
    void **tensors, **step_tensors;
    char *scratch, *workspace;
  };

  size_t argument_count() const { return entry_.input_count + entry_.output_count; }

  Error load_weight(const WeightRecord& record, size_t inline_bytes, const NamedDataMap* named) {
    const bool is_inside = record.offset <= inline_bytes && record.bytes <= inline_bytes - record.offset;
    ET_CHECK_OR_RETURN_ERROR(
        record.bytes == uint64_t(entry_.weight_bytes[weight_count_]) && (record.key[0] || is_inside), InvalidProgram,
        "The file is damaged: its weights are not those of its generated kernels");
    if (!record.key[0]) {
      weights_[weight_count_++] = {small_weights_ + record.offset, nullptr};
      return Error::Ok;
    }
    NamedWeights::Weight* found = named ? shared_.weights.take(named, record.key) : nullptr;
    weights_[weight_count_++] = {found ? found->buffer.data() : nullptr, found};
    ET_CHECK_OR_RETURN_ERROR(
        found && found->buffer.size() >= record.bytes, InvalidExternalData,
        "The weight %.32s is missing or cut short. If the file has a .ptd, load it with that one", record.key);
    return Error::Ok;
  }

  // Checks the arguments, gives the outputs their sizes, and notes where everything is.
  Error bind(Span<EValue*> arguments, const Call& call) const {
    for (size_t i = 0; i < arguments.size(); ++i) ET_CHECK_OK_OR_RETURN_ERROR(read(*arguments[i], i, call));
    entry_.sizes(call.integers, call.sizes);
    for (int32_t i = 0; i < entry_.input_count; ++i) {
      const int64_t found = arguments[i]->isInt() ? call.integers[i] : arguments[i]->toTensor().numel();
      ET_CHECK_OR_RETURN_ERROR(
          found == call.sizes[i], InvalidArgument, "Argument %d of generated kernels has the size %lld, not %lld", i,
          (long long)found, (long long)call.sizes[i]);
    }
    const int64_t* sizes = call.sizes + entry_.input_count;
    for (size_t i = entry_.input_count; i < arguments.size(); sizes += entry_.arguments[i++].rank) {
      ET_CHECK_OK_OR_RETURN_ERROR(resize(arguments[i]->toTensor(), sizes, entry_.arguments[i].rank));
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
      ET_CHECK_OR_RETURN_ERROR(
          arguments[i]->isInt() || call.tensors[i] || !arguments[i]->toTensor().numel(), InvalidArgument,
          "Argument %zu of generated kernels has no memory", i);
    }
    return Error::Ok;
  }

  Error read(const EValue& value, size_t number, const Call& call) const {
    const XdslArgument& wanted = entry_.arguments[number];
    if (wanted.type == XDSL_INTEGER) {
      ET_CHECK_OR_RETURN_ERROR(
          value.isInt() && value.toInt() >= wanted.least && value.toInt() <= wanted.most, InvalidArgument,
          "Argument %zu of generated kernels must be a size from %lld to %lld", number, (long long)wanted.least,
          (long long)wanted.most);
      call.integers[number] = value.toInt();
      return Error::Ok;
    }
    ET_CHECK_OR_RETURN_ERROR(
        value.isTensor() && int(value.toTensor().scalar_type()) == wanted.type, InvalidArgument,
        "Argument %zu of generated kernels must be a tensor of scalar type %d", number, wanted.type);
    call.tensors[number] = value.toTensor().mutable_data_ptr();
    return Error::Ok;
  }

  static Error resize(const executorch::aten::Tensor& output, const int64_t* sizes, size_t rank) {
    if (std::equal(sizes, sizes + rank, output.sizes().begin(), output.sizes().end())) return Error::Ok;
    SizesType narrow[kTensorDimensionLimit];
    const auto fits = [](int64_t size) { return size >= 0 && size <= INT32_MAX; };
    ET_CHECK_OR_RETURN_ERROR(
        rank <= kTensorDimensionLimit && std::all_of(sizes, sizes + rank, fits), InvalidArgument,
        "An output of generated kernels would have a size that no tensor can have");
    std::copy_n(sizes, rank, narrow);
    return resize_tensor(output, ArrayRef<SizesType>(narrow, rank));
  }

  Error run_steps(const Call& call) const {
    const XdslObserver observe = __atomic_load_n(&program_.observer, __ATOMIC_ACQUIRE);
    for (int32_t i = 0; i < entry_.step_count; ++i) {
      const int64_t start = observe ? nanoseconds() : 0;
      ET_CHECK_OR_RETURN_ERROR(
          run(entry_.steps[i], call), InvalidArgument, "index out of range in step %d of generated call %u", i,
          number_);
      if (observe) observe(number_, i, nanoseconds() - start);
    }
    return Error::Ok;
  }

  bool run(const XdslStep& step, const Call& call) const {
    for (int32_t i = 0; i < step.tensor_count; ++i) call.step_tensors[i] = address(step.tensors[i], call);
    for (int32_t i = 0; i < step.integer_count; ++i) call.step_integers[i] = call.integers[step.integers[i]];
    const auto kernel = kernels_[step.kernel]->run;
    if (step.threads == XDSL_SERIAL || call.workers == 1) {
      return !kernel(call.step_tensors, call.step_integers, call.scratch, 0, 1);
    }

    std::atomic<bool> failed{false};
    const auto work = [&](int64_t first, int64_t end) {
      for (int64_t worker = first; worker < end; ++worker) {
        char* scratch = call.scratch + worker * parallel_scratch_;
        if (kernel(call.step_tensors, call.step_integers, scratch, worker, call.workers)) failed = true;
      }
    };
    return executorch::extension::parallel_for(0, call.workers, 1, work) && !failed;
  }

  void* address(const XdslPlace& place, const Call& call) const {
    if (place.region == XDSL_WORKSPACE) return call.workspace + place.at;
    return place.region == XDSL_WEIGHT ? const_cast<void*>(weights_[place.at].data) : call.tensors[place.at];
  }

  const XdslProgram& program_;
  const XdslEntry& entry_;
  const XdslKernel* const* kernels_;
  uint32_t number_;
  Shared& shared_;
  bool is_parallel_ = false;
  size_t serial_scratch_ = 0, parallel_scratch_ = 0, most_operands_ = 0, size_count_ = 0;
  char* small_weights_ = nullptr;  // and `weights_` behind them
  Weight* weights_ = nullptr;
  int32_t weight_count_ = 0;
};

}  // namespace
