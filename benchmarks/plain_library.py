"""The time of each model as a plain C library, over that of its .pte with generated kernels.

    python benchmarks/plain_library.py [--models NAME ...] [--language-model SOURCE] [--folder DIR] [--publish]

Each library is built with `-O2` alone, by clang and by gcc, and must give the right result. The language model, such as
hf:HuggingFaceTB/SmolLM2-135M-Instruct, is compiled in int4. Run it with nothing else running. What is built stays in
`--folder`, so `--build-only` can do that part beforehand.
"""

from __future__ import annotations

import argparse
import ctypes
import math
import subprocess
import tempfile
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import machine
import models
import numpy as np
import presentation
import torch
from contenders import library_of
from torch import Tensor

import xdsl_xnnpack

COMPILERS = ("clang", "gcc")
_ROUNDS, _SECONDS = 3, 0.3
_PROMPTS = {"one token": 1, "128 tokens": 128}


def build(folder: Path, compile: Callable[..., Any]) -> None:
    if (folder / COMPILERS[-1]).exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    compile(kernels="generated").save(folder / "model.pte")
    compile(emit="c").save(folder / "net")
    for compiler in COMPILERS:
        sources = sorted((folder / "net").glob("*.c"))
        subprocess.run([compiler, "-O2", *sources, "-lm", "-lpthread", "-o", folder / compiler], check=True)


def on_the_runtime(folder: Path, args: Sequence[Tensor]) -> tuple[np.ndarray, int, float]:
    """The result, the number of calls that fill a round, and the shortest of them in milliseconds."""
    ctypes.CDLL(library_of(folder / "model.pte"))
    call = partial(machine.load_forward(folder / "model.pte"), args)
    result = call()[0].numpy().copy()
    repeats = math.ceil(_SECONDS / timeit.timeit(call, number=1))
    return result, repeats, 1e3 * min(timeit.repeat(call, number=1, repeat=repeats))


def as_a_library(folder: Path, compiler: str, args: Sequence[Tensor], repeats: int) -> tuple[np.ndarray, float]:
    inputs, output = [folder / f"input{at}.raw" for at in range(len(args))], folder / "output.raw"
    for path, each in zip(inputs, args):
        each.numpy().tofile(path)
    command = [folder / compiler, "-r", str(repeats), folder / "net/net.weights", *inputs, output]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return np.fromfile(output, np.float32), float(printed.split()[-2])


def row(folder: Path, args: Sequence[Tensor], expected: Tensor | None = None) -> list[str]:
    """Without an expected result, the library must give the file's."""
    times: dict[str, list[float]] = {each: [] for each in ("pte", *COMPILERS)}
    for _ in range(_ROUNDS):
        result, repeats, milliseconds = machine.in_child(on_the_runtime, folder, args)
        times["pte"].append(milliseconds)
        wanted = (result if expected is None else expected.numpy()).ravel()
        for compiler in COMPILERS:
            got, milliseconds = as_a_library(folder, compiler, args, repeats)
            np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-4 * np.abs(wanted).max())
            times[compiler].append(milliseconds)
    ratios = [f"{min(times[each]) / min(times['pte']):.2f}" for each in COMPILERS]
    return [f"{min(times['pte']):.2f}", *ratios, f"{(folder / 'clang').stat().st_size / 1e3:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", nargs="*", default=list(models.MODELS))
    parser.add_argument("--language-model", metavar="SOURCE")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--build-only", action="store_true")
    parser.add_argument("--publish", action="store_true", help="rewrite the table in docs/")
    options, rows = parser.parse_args(), []
    machine.stock_runtime()
    torch.set_grad_enabled(False)
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.folder or Path(scratch)).absolute()
        for name in options.models:
            model, args = models.build(name)
            build(root / name, partial(xdsl_xnnpack.compile, model, args))
            rows += [] if options.build_only else [[name, *row(root / name, args, model(*args))]]
        if options.language_model:
            build(folder := root / "language", partial(xdsl_xnnpack.compile, options.language_model, quantize="int4"))
            for label, count in () if options.build_only else _PROMPTS.items():
                prompt = torch.arange(count)[None], torch.tensor([0])
                rows.append([f"language model in `int4`, {label}", *row(folder, prompt)])
    table = presentation.markdown(["model", "`.pte`, ms", *COMPILERS, "program, kB"], rows)
    print(page := f"On one thread of {machine.cpu_name()}.\n\n{table}")
    if options.publish:
        presentation.replace_section("benchmarks/plain_library.py", page, "c-library.md")


if __name__ == "__main__":
    main()
