"""Generate text with SmolLM2-135M-Instruct from one method, which takes a whole prompt or a single token.

As no second method shares its cache, the file works in any app: from C++, Java and Swift.

python examples/generate_text.py --check                  in float, and the tokens must equal eager PyTorch's
python examples/generate_text.py --quantize int4 "Why is the sky blue?"
"""

import argparse
import sys
import time

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

import xdsl_xnnpack

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
CACHE_LENGTH = 256
LONGEST_PROMPT = 128


class NextToken(torch.nn.Module):
    """Adds tokens to the cache at their positions, and gives the logits of the token that follows the last."""

    def __init__(self, model):
        super().__init__()
        body = model.model
        body.generation_config = type(model.generation_config)(use_cache=True, cache_implementation="static")
        self.body = TorchExportableModuleWithStaticCache(body, batch_size=1, max_cache_len=CACHE_LENGTH)
        self.head = model.lm_head

    def forward(self, tokens, positions):
        return self.head(self.body(input_ids=tokens, cache_position=positions)[:, -1])


def compile_model(model, quantize=None):
    """The example is longer than one token, or torch.export would fix the length at 1."""
    length = torch.export.Dim("length", min=1, max=LONGEST_PROMPT)
    example = torch.arange(1000, 1008)[None], torch.arange(8)
    shapes = {1: length}, {0: length}
    return xdsl_xnnpack.compile(NextToken(model).eval(), example, dynamic_shapes=shapes, quantize=quantize)


def generate(model, prompt):
    """The most likely next token, until the cache is full."""
    logits = model(prompt, torch.arange(prompt.shape[1]))
    for position in range(prompt.shape[1], CACHE_LENGTH):
        token = logits.argmax(-1, keepdim=True)
        yield token.item()
        logits = model(token, torch.tensor([position]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("prompt", nargs="?", default="Explain what a compiler does.")
    parser.add_argument("--tokens", type=int, default=32, help="the most tokens to generate")
    parser.add_argument("--quantize", choices=("int4", "int8-dynamic"))
    parser.add_argument("--threads", type=int)
    parser.add_argument("--check", action="store_true", help="fail unless eager PyTorch gives the same tokens")
    parser.add_argument("-o", "--output", help="also save the .pte here")
    arguments = parser.parse_args()
    if arguments.check and arguments.quantize:
        parser.error("--check is for the float model; a quantized one picks other tokens")

    tokenizer = AutoTokenizer.from_pretrained(NAME)
    chat = [{"role": "user", "content": arguments.prompt}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=True, return_tensors="pt")
    length = prompt.input_ids.shape[1]
    if length > LONGEST_PROMPT or not 0 < arguments.tokens <= CACHE_LENGTH - length:
        parser.error(f"the prompt has {length} tokens of at most {LONGEST_PROMPT}; with the reply, {CACHE_LENGTH} fit")

    eager = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32).eval()
    result = compile_model(eager, arguments.quantize)
    print(result.report, end="\n\n")
    if arguments.output:
        result.save(arguments.output)

    model = xdsl_xnnpack.load(result.buffer, threads=arguments.threads)
    tokens, times = [], [time.perf_counter()]
    for token in generate(model, prompt.input_ids):
        tokens.append(token)
        times.append(time.perf_counter())
        if token == tokenizer.eos_token_id or len(tokens) == arguments.tokens:
            break
    print(tokenizer.decode(tokens, skip_special_tokens=True), end="\n\n")
    print(f"prefill: {length} tokens, {length / (times[1] - times[0]):.0f} tokens a second")
    if len(tokens) > 1:
        print(f"decode: {len(tokens) - 1} tokens, {(len(tokens) - 1) / (times[-1] - times[1]):.1f} tokens a second")

    if arguments.check:
        expected = eager.generate(**prompt, max_new_tokens=arguments.tokens, do_sample=False)[0, length:].tolist()
        if tokens != expected:
            sys.exit(f"eager PyTorch gives other tokens: {tokenizer.decode(expected)}")
        print(f"all {len(tokens)} tokens equal eager PyTorch's")


if __name__ == "__main__":
    main()
