"""Speed, perplexity and memory of files of one language model: ours, ExecuTorch's and llama.cpp's.

    xdsl-xnnpack compile hf:HuggingFaceTB/SmolLM2-135M-Instruct --quantize int4 -o int4.pte
    python benchmarks/decode.py int4.pte [OTHER.pte OTHER.gguf ...] [--publish]

Each needs a context of 2,048 tokens. A .gguf needs llama-cpp-python. Run it with nothing else running.
"""

from __future__ import annotations

import argparse
import importlib
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import accuracy
import machine
import numpy as np
import presentation
import torch
from torch import Tensor

Reader = Callable[[Tensor, int], Tensor]
"""From tokens [1, n] and the position of the first, the logits of the next."""
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT, CHUNK, SCORED = 2048, 128, 512
DEPTHS = (128, 1536)
"""How many tokens the cache holds when a call is timed."""


def open_pte(file: Path) -> Reader:
    forward = machine.load_forward(file)
    return lambda tokens, position: forward([tokens, torch.tensor([position])])[0].flatten().clone()


def open_gguf(file: Path) -> Reader:
    import llama_cpp

    threads = {"n_threads": 1, "n_threads_batch": 1}
    model = llama_cpp.Llama(str(file), n_ctx=CONTEXT, n_batch=CHUNK, flash_attn=True, verbose=False, **threads)

    def read(tokens: Tensor, position: int) -> Tensor:
        model.n_tokens = position
        model.eval(tokens[0].tolist())
        return torch.tensor(np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(model.ctx, -1), (model.n_vocab(),)))

    return read


def filled(file: Path, text: Tensor, depth: int) -> Reader:
    """The file, once it has read so much of the text."""
    read = {".pte": open_pte, ".gguf": open_gguf}[file.suffix](file)
    for position in range(0, depth, CHUNK):
        read(text[:, position : position + CHUNK], position)
    return read


def rates(files: list[Path], text: Tensor, depth: int) -> list[list[float]]:
    """Each file's tokens a second for a chunk, and then for one token."""
    readers, found = {str(each): filled(each, text, depth) for each in files}, []
    for count in (CHUNK, 1):
        calls = {name: partial(read, text[:, depth : depth + count], depth) for name, read in readers.items()}
        found.append([1e3 * count / ms for ms in machine.median_milliseconds(calls, 15).values()])
    return found


def loss(logits: Tensor, text: Tensor) -> float:
    return float(torch.nn.functional.cross_entropy(logits, text[0, 1 : SCORED + 1]))


def loss_and_memory(file: Path, text: Tensor) -> tuple[float, float]:
    read, megabytes = machine.with_peak_memory(partial(filled, file, text, max(DEPTHS)))
    return loss(torch.stack([read(text[:, at : at + 1], at) for at in range(SCORED)]), text), megabytes


def main() -> None:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--publish", action="store_true", help="rewrite the table in docs/")
    options = parser.parse_args()
    for kernels in ("executorch.extension.llm.custom_ops.custom_ops", "executorch.kernels.quantized"):
        importlib.import_module(kernels)  # for ExecuTorch's own file
    machine.stock_runtime()
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    text = tokenizer("\n\n".join(accuracy.paragraphs()[:100]), return_tensors="pt").input_ids

    losses, peaks = zip(*(machine.in_child(loss_and_memory, each, text) for each in options.files))
    speeds = [row for depth in DEPTHS for row in machine.in_child(rates, options.files, text, depth)]
    float_model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    in_float = loss(float_model(text[:, :SCORED], use_cache=False).logits[0], text)
    titles = [f"{work} at {depth:,}" for depth in DEPTHS for work in ("prefill", "decode")]
    rows = [
        [
            file.stem,
            *(f"{each:.0f}" for each in speed),
            f"{math.exp(own - in_float):.2f}",
            f"{file.stat().st_size / 1e6:.0f}",
            f"{peak:.0f}",
        ]
        for file, speed, own, peak in zip(options.files, zip(*speeds), losses, peaks)
    ]
    table = presentation.markdown(["SmolLM2-135M", *titles, "perplexity", "file MB", "peak MB"], rows)
    print(page := f"Tokens a second on one thread of {machine.cpu_name()}, by the tokens in the cache.\n\n{table}")
    if options.publish:
        presentation.replace_section("benchmarks/decode.py", page, "recipes.md")


if __name__ == "__main__":
    main()
