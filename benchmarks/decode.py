"""Speed, perplexity and memory of files of one language model: ours, ExecuTorch's and llama.cpp's.

    xdsl-xnnpack compile hf:HuggingFaceTB/SmolLM2-135M-Instruct --quantize int4 -o int4.pte
    python benchmarks/decode.py int4.pte [OTHER.pte OTHER.gguf ...] [--publish]

Each needs a context of 2,048 tokens. A .gguf needs llama-cpp-python. Generated kernels beside a file are loaded,
and the table is then published as theirs. Run it with nothing else running.
"""

from __future__ import annotations

import argparse
import ctypes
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
from contenders import library_of
from torch import Tensor

Reader = Callable[[Tensor, int], Tensor]
"""From tokens [1, n] and the position of the first, the logits of the next."""
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT, CHUNK, SCORED = 2048, 128, 512
DEPTHS = (128, 1536)
"""How many tokens the cache holds when a call is timed."""


def open_pte(file: Path) -> Reader:
    if library_of(file).exists():
        ctypes.CDLL(library_of(file).absolute())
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


def bandwidth() -> float:
    """In bytes a second: the best of some ways in which one thread reads far more than its caches hold."""
    matrix, row = torch.ones(1 << 14, 1 << 13), torch.ones(1 << 13)
    readers = {
        "sum": matrix.sum,
        "dot": partial(torch.dot, *matrix.reshape(2, -1)),
        "rows": partial(torch.mv, matrix, row),
    }
    return 1e3 * matrix.nbytes / min(machine.median_milliseconds(readers, 2).values())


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
    parser.add_argument("--model", default=MODEL, help="that the files were made from")
    parser.add_argument("--perplexity", action="store_true", help="time nothing")
    options = parser.parse_args()
    for kernels in ("executorch.extension.llm.custom_ops.custom_ops", "executorch.kernels.quantized"):
        importlib.import_module(kernels)  # for ExecuTorch's own file
    machine.stock_runtime()
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    text = tokenizer("\n\n".join(accuracy.paragraphs()[:100]), return_tensors="pt").input_ids

    losses, peaks = zip(*(machine.in_child(loss_and_memory, each, text) for each in options.files))
    speeds = [
        row for depth in DEPTHS if not options.perplexity for row in machine.in_child(rates, options.files, text, depth)
    ]
    float_model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    in_float = loss(float_model(text[:, :SCORED], use_cache=False).logits[0], text)
    if options.perplexity:
        print(*(f"{file}: {math.exp(own - in_float):.3f}" for file, own in zip(options.files, losses)), sep="\n")
        return
    titles = [f"{work} at {depth:,}" for depth in DEPTHS for work in ("prefill", "decode")]
    limit = machine.in_child(bandwidth)
    rows = [
        [
            file.stem,
            *(f"{each:.0f}" for each in speed),
            f"{file.stat().st_size * speed[1] / limit:.0%}",
            f"{math.exp(own - in_float):.2f}",
            f"{file.stat().st_size / 1e6:.0f}",
            f"{peak:.0f}",
        ]
        for file, speed, own, peak in zip(options.files, zip(*speeds), losses, peaks)
    ]
    table = presentation.markdown(
        ["SmolLM2-135M", *titles, "share of bandwidth", "perplexity", "file MB", "peak MB"], rows
    )
    lines = [
        f"Tokens a second on one thread of {machine.cpu_name()}, by the tokens in the cache. The share is the",
        f"file's size for each token at {DEPTHS[0]}, over the {limit / 1e9:.1f} GB/s that one thread reads.",
    ]
    print(page := "\n".join([*lines, "", table]))
    if options.publish:
        is_generated = any(library_of(each).exists() for each in options.files)
        presentation.replace_section(f"benchmarks/decode.py{', generated' * is_generated}", page, "language-models.md")


if __name__ == "__main__":
    main()
