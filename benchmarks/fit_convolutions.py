"""Fits the rates of the convolution cost model to this machine, and writes the x86-64 profile.

    python benchmarks/fit_convolutions.py [--layers 120] [--output targets/profiles/x86-64.json]

Layer shapes are drawn at random, not taken from any model. Each is timed under several algorithms. A fifth of the
layers stay out of the fit, and show how much time the model's choices lose against the best of those timed.
"""

from __future__ import annotations

import argparse
import json
import random
import time
from pathlib import Path

import numpy as np
import torch
from machine import cpu_name, load_forward
from scipy.optimize import nnls
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region

from xdsl_xnnpack.dialects.dtypes import F32
from xdsl_xnnpack.dialects.types import tensor_type
from xdsl_xnnpack.emitter import emit
from xdsl_xnnpack.ir.builder import Builder
from xdsl_xnnpack.ir.constants.blob import Blob
from xdsl_xnnpack.transforms.convolution.cost import algorithms
from xdsl_xnnpack.transforms.convolution.problem import Algorithm, Direct, Problem
from xdsl_xnnpack.transforms.registry import pass_class

PROFILE = Path(__file__).parent.parent / "targets" / "profiles" / "x86-64.json"
ALGORITHMS_PER_LAYER = 6
MULTIPLICATIONS = (3e6, 3e8)


def random_layer(rng: random.Random) -> Problem:
    while True:
        side = round(2 ** rng.uniform(2.6, 7.8))
        k, stride = rng.choice([1, 3, 3, 3, 3, 5, 7]), rng.choice([1, 1, 1, 2])
        inputs, outputs = rng.choice([3, *[8 * round(2 ** rng.uniform(0, 6))] * 6]), 8 * round(2 ** rng.uniform(1, 6))
        groups, kind = 1, rng.random()
        if kind < 0.15:
            groups, inputs, outputs = outputs, 1, 1
        elif kind < 0.25:
            groups, inputs, outputs = rng.choice([2, 4, 8, 16]), *[8 * rng.randint(1, 8)] * 2
        size = (side + 2 * (k // 2) - k) // stride + 1
        p = Problem(
            1, (side, side), (size, size), inputs, outputs, groups, (k, k), (stride,) * 2, (1, 1), (k // 2,) * 2
        )
        if kind > 0.92:  # a sequence
            p = p.along(0, image=1, size=1, kernel=1, stride=1, before=0).along(
                1, image=side * 8, size=side * 8 // stride
            )
        if MULTIPLICATIONS[0] < p.pixels * p.weights * (8 if p.is_depthwise else 1) < MULTIPLICATIONS[1]:
            return p


def program(p: Problem, algorithm: Algorithm | None) -> bytes:
    """The layer between two cheap nodes, as inside a model. Without an algorithm, what surrounds it alone."""
    block = Block(arg_types=[tensor_type((p.batch, *p.image, p.groups * p.inputs), F32)])
    b, rng = Builder(block), np.random.default_rng(0)
    x = b.unary("neg", block.args[0])
    if algorithm:
        filter = Blob.of(rng.standard_normal((p.groups * p.outputs, *p.kernel, p.inputs)), F32)
        x = algorithm.build(b, p, x, filter, Blob.of(np.ones(p.groups * p.outputs), F32))
    result = b.narrow(b.narrow(x, 1, 0, 1), 2, 0, 1)
    b.insert(ReturnOp(result))
    module = ModuleOp([FuncOp("forward", (block.arg_types, [result.type]), Region(block))])
    for name in ("convert-aten-to-xnnpack", "partition"):
        pass_class(name)().apply(Context(), module)
    return emit(module)


def nanoseconds(p: Problem, candidates: list[Algorithm]) -> list[float]:
    methods = [load_forward(program(p, each)) for each in (None, *candidates)]
    x = torch.randn(p.batch, *p.image, p.groups * p.inputs)
    best = [float("inf")] * len(methods)
    for _ in range(7):  # taking turns also evicts the weights, as the other layers of a model would
        for index, method in enumerate(methods):
            start = time.perf_counter_ns()
            method([x])
            best[index] = min(best[index], time.perf_counter_ns() - start)
    return [max(each - best[0], 1e4) for each in best[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--layers", type=int, default=120)
    parser.add_argument("--output", type=Path, default=PROFILE)
    options, rng = parser.parse_args(), random.Random(0)

    layers = []
    for _ in range(options.layers):
        p = random_layer(rng)
        others = [each for each in algorithms(p) if each != Direct() and each.work(p)["node"] < 400]
        candidates = [Direct(), *rng.sample(others, min(len(others), ALGORITHMS_PER_LAYER - 1))]
        layers.append(([each.work(p) for each in candidates], np.array(nanoseconds(p, candidates))))

    kinds = sorted({kind for works, _ in layers for work in works for kind in work})
    tables = [(np.array([[work[kind] for kind in kinds] for work in works], float), times) for works, times in layers]
    held_out, fitted = tables[::5], [each for index, each in enumerate(tables) if index % 5]
    relative = np.concatenate([amounts / times[:, None] for amounts, times in fitted])
    rates = nnls(relative, np.ones(len(relative)))[0]

    errors = np.concatenate([np.abs(amounts @ rates / times - 1) for amounts, times in held_out])
    losses = [times[np.argmin(amounts @ rates)] / times.min() - 1 for amounts, times in held_out]
    profile = {
        "cpu": cpu_name(),
        "layers": options.layers,
        "median_error_held_out": round(float(np.median(errors)), 3),
        "mean_loss_held_out": round(float(np.mean(losses)), 3),
        "nanoseconds": {kind: float(f"{rate:.3g}") for kind, rate in zip(kinds, rates)},
    }
    print(text := json.dumps(profile, indent=2))
    options.output.write_text(text + "\n")


if __name__ == "__main__":
    main()
