// ExecuTorch's AsrRunner behind one C function, which test_asr_runner.py calls.

#include <executorch/extension/asr/runner/runner.h>
#include <executorch/extension/tensor/tensor.h>

#include <algorithm>

using namespace executorch::extension;

// Writes the tokens of a transcript, from the one that starts it. Gives their number, or -1 if the runner fails.
extern "C" int transcribe(const char* file, const char* tokenizer, float* features, int bands, int frames,
                          int64_t* tokens, int most) {
  static asr::AsrRunner runner(file, std::nullopt, tokenizer);  // the second recording finds it as the first left it
  asr::AsrTranscribeConfig config;
  config.max_new_tokens = most - 1;
  auto found = runner.transcribe(from_blob(features, {1, bands, frames}), config, [](const std::string&) {});
  return found.ok() ? std::copy(found->begin(), found->end(), tokens) - tokens : -1;
}
