"""Fits the rates of the cost model, and writes them into a profile in targets/profiles.

    python benchmarks/fit_convolutions.py [--target host] [--layers 150]

The host's profile is fitted to times. An Arm profile is fitted to instructions, counted under qemu, unless it is the
host's. Layer shapes are drawn at random, not taken from any model, and each is measured under several algorithms. A
fifth of the layers stay out of the fit, and give its error.
"""

from __future__ import annotations

import argparse
import json
import random
import time
from dataclasses import replace

import emulator
import numpy as np
import torch
from machine import cpu_name, load_forward
from scipy.optimize import nnls

from xdsl_xnnpack.decide.tuning import trial_file
from xdsl_xnnpack.targets.cpus import PROFILES, Profile, resolve
from xdsl_xnnpack.transforms.convolution.cost import algorithms
from xdsl_xnnpack.transforms.convolution.problem import Algorithm, Direct, Problem
from xdsl_xnnpack.transforms.convolution.trial import input_shape
from xdsl_xnnpack.transforms.convolution.work import amounts

ALGORITHMS_PER_LAYER = 6
MULTIPLICATIONS = {"nanoseconds": (3e6, 3e8), "instructions": (3e5, 3e6)}
"""Counts do not depend on caches, so small layers serve, which the emulator runs quickly."""
UNCOUNTED = 0.1
"""Added to the error of a profile in instructions, which knows nothing of caches and pipelines."""


def random_layer(rng: random.Random, unit: str) -> Problem:
    least, most = MULTIPLICATIONS[unit]
    while True:
        side = round(2 ** rng.uniform(2.6, 7.8))
        k, stride = rng.choice([1, 1, 3, 3, 3, 3, 5, 7]), rng.choice([1, 1, 1, 2])
        inputs = rng.choice([3, *[8 * round(2 ** rng.uniform(0, 6))] * 6])
        outputs = 8 * round(2 ** rng.uniform(1, 6)) - rng.choice([0, 0, 0, 4, 6, 12])
        groups, kind = 1, rng.random()
        if kind < 0.2:
            groups, inputs, outputs, k = outputs * rng.choice([1, 2]), 1, 1, rng.choice([3, 5, 5, 7])
        elif kind < 0.28:
            groups, inputs, outputs = rng.choice([2, 4, 8, 16]), *[8 * rng.randint(1, 8)] * 2
        size = (side + 2 * (k // 2) - k) // stride + 1
        geometry = (k, k), (stride, stride), (1, 1), (k // 2, k // 2)
        p = Problem(1, (side, side), (size, size), inputs, outputs, groups, *geometry)
        if kind > 0.92:  # a sequence
            p = p.along(0, image=1, size=1, kernel=1, stride=1, before=0)
            p = p.along(1, image=side * 8, size=side * 8 // stride)
        if least < p.pixels * p.weights * (8 if p.is_depthwise else 1) < most:
            return replace(p, is_planar=inputs == 3)


def sample(p: Problem, profile: Profile, rng: random.Random) -> list[Algorithm]:
    """Kinds of algorithm are drawn evenly, however many forms each has."""
    kinds: dict[type, list[Algorithm]] = {}
    for each in list(algorithms(p, [profile.tile]))[1:]:
        if each.work(p)["node"] < 400:
            kinds.setdefault(type(each), []).append(each)
    drawn = [rng.choice(forms) for forms in [*kinds.values()] * ALGORITHMS_PER_LAYER]
    return [Direct(), *dict.fromkeys(drawn)][:ALGORITHMS_PER_LAYER]


def nanoseconds(files: list[bytes], x: torch.Tensor) -> list[float]:
    methods = list(map(load_forward, files))
    best = [float("inf")] * len(methods)
    for _ in range(9):  # taking turns also evicts the weights, as the other layers of a model would
        for index, method in enumerate(methods):
            start = time.perf_counter_ns()
            method([x])
            best[index] = min(best[index], time.perf_counter_ns() - start)
    return best


def measure(p: Problem, candidates: list[Algorithm], profile: Profile, unit: str) -> np.ndarray:
    files, x = [trial_file(p, each) for each in (None, *candidates)], torch.randn(input_shape(p))
    if unit == "nanoseconds":
        surroundings, *totals = nanoseconds(files, x)
    else:
        surroundings, *totals = (count for count, _ in emulator.instructions(profile.name, [(f, [x]) for f in files]))
    return np.maximum(np.array(totals) - surroundings, 1e4)


def fit(layers: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, float, float]:
    """Each layer has amounts by algorithm and kind, and costs by algorithm.

    Gives the rates; the median error of an algorithm's predicted gain over XNNPACK's own; and the mean loss of the
    predicted best against the measured best.
    """
    held_out, fitted = layers[::5], [each for index, each in enumerate(layers) if index % 5]
    relative = np.concatenate([table / costs[:, None] for table, costs in fitted])
    rates = nnls(relative, np.ones(len(relative)))[0]
    misses = [table @ rates / costs for table, costs in held_out]
    errors = np.concatenate([np.abs(miss[1:] / miss[0] - 1) for miss in misses])
    losses = [costs[np.argmin(table @ rates)] / costs.min() - 1 for table, costs in held_out]
    return rates, float(np.median(errors)), float(np.mean(losses))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--target", choices=["host", *emulator.CPUS], default="host")
    parser.add_argument("--layers", type=int, default=150)
    options, rng = parser.parse_args(), random.Random(0)
    (profile,), is_timed = resolve(options.target).profiles, options.target == "host"
    unit = "nanoseconds" if is_timed else "instructions"

    measured = []
    for _ in range(options.layers):
        p = random_layer(rng, unit)
        candidates = sample(p, profile, rng)
        works = [amounts(each.work(p), profile.tile) for each in candidates]
        measured.append((works, measure(p, candidates, profile, unit)))
    kinds = sorted({*profile.rates, *(kind for works, _ in measured for work in works for kind in +work)})
    tables = [(np.array([[work[kind] for kind in kinds] for work in works], float), costs) for works, costs in measured]
    rates, error, loss = fit(tables)

    path = PROFILES / f"{profile.name}.json"
    where = f"timed on {cpu_name()}" if is_timed else f"counted under qemu -cpu {emulator.CPUS[profile.name]}"
    data = json.loads(path.read_bytes()) | {
        "source": f"fitted to {options.layers} layers, {where}; its choices lose {loss:.1%} on those held out",
        "unit": unit,
        "error": round(error + (0 if is_timed else UNCOUNTED), 3),
        "rates": {kind: float(f"{rate:.3g}") for kind, rate in zip(kinds, rates)},
    }
    print(text := json.dumps(data, indent=2))
    path.write_text(text + "\n")


if __name__ == "__main__":
    main()
