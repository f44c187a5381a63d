"""How long each scheme's kernels take, over the float ones, for the cost model of `quantize="auto"`.

    python benchmarks/fit_schemes.py [PROFILE ...]

This machine's profile is timed, and the Arm ones are counted under qemu. Rewrites their entries in schemes.json.
"""

from __future__ import annotations

import argparse
import json
from functools import partial

import emulator
import machine
import torch
from torch import nn

import xdsl_xnnpack
from xdsl_xnnpack.targets.cpus import PROFILES, has_half_arithmetic, resolve

DEPTHS = (1, 3)
"""The difference between two chains of layers leaves out what it costs to enter and to leave one."""


def chain(kernel: str, depth: int) -> tuple[nn.Module, torch.Tensor]:
    if kernel == "product":
        return nn.Sequential(*(nn.Linear(512, 512) for _ in range(depth))), torch.randn(48, 512)
    layers = (nn.Conv2d(128, 128, 3, padding=1, groups=128) for _ in range(depth))
    return nn.Sequential(*layers), torch.randn(1, 128, 28, 28)


def ratios(profile: str, kernel: str, schemes: list[str]) -> dict[str, float]:
    calls = {}
    for scheme in ["float", *schemes]:
        for depth in DEPTHS:
            model, x = chain(kernel, depth)
            keywords = {"quantize": scheme, "calibration": [x] if scheme == "int8" else None}
            keywords = {"float": {}, "fp16": {"precision": "fp16"}}.get(scheme, keywords)
            calls[scheme, depth] = xdsl_xnnpack.compile(model.eval(), (x,), target=profile, **keywords).buffer, [x]
    if profile in emulator.CPUS:
        costs = dict(zip(calls, (count for count, _ in emulator.instructions(profile, list(calls.values())))))
    else:
        runners = {key: partial(machine.load_forward(file), inputs) for key, (file, inputs) in calls.items()}
        costs = machine.median_milliseconds(runners, 3)
    added = {scheme: costs[scheme, DEPTHS[1]] - costs[scheme, DEPTHS[0]] for scheme in ["float", *schemes]}
    return {scheme: round(added[scheme] / added["float"], 2) for scheme in schemes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("profiles", nargs="*", default=[resolve("host").name, *emulator.CPUS])
    path = PROFILES / "schemes.json"
    table = json.loads(path.read_bytes())
    for profile in parser.parse_args().profiles:
        half = ["fp16"] * has_half_arithmetic(profile)
        products = ratios(profile, "product", ["int8", "int8-dynamic", "int4", "int4-rotated", *half])
        depthwise = ratios(profile, "depthwise", ["int8", *half])
        counted = profile in emulator.CPUS
        source = f"counted under qemu -cpu {emulator.CPUS[profile]}" if counted else f"timed on {machine.cpu_name()}"
        table[profile] = {"source": source, **{scheme: {"product": ratio} for scheme, ratio in products.items()}}
        for scheme, ratio in depthwise.items():
            table[profile][scheme]["depthwise"] = ratio
        print(profile, table[profile])
    path.write_text(json.dumps(table, indent=2) + "\n")


if __name__ == "__main__":
    main()
