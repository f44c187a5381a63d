"""How long each scheme's kernels take, over the float ones, for the cost model of `quantize="auto"`.

    python benchmarks/fit_schemes.py [--kernels generated] [PROFILE ...]

This machine's profile is timed, and the Arm ones are counted under qemu. Rewrites their entries in schemes.json.
"""

from __future__ import annotations

import argparse
import ctypes
import json
from functools import partial

import emulator
import machine
import torch
from torch import nn

import xdsl_xnnpack
from xdsl_xnnpack.backends.generated.library import Kernels
from xdsl_xnnpack.targets.cpus import PROFILES, has_half_arithmetic, resolve

DEPTHS = (1, 3)
"""The difference between two chains of layers leaves out what it costs to enter and to leave one."""


def chain(kernel: str, depth: int) -> tuple[nn.Module, torch.Tensor]:
    if kernel == "product":
        return nn.Sequential(*(nn.Linear(512, 512) for _ in range(depth))), torch.randn(48, 512)
    layers = (nn.Conv2d(128, 128, 3, padding=1, groups=128) for _ in range(depth))
    return nn.Sequential(*layers), torch.randn(1, 128, 28, 28)


def ratios(profile: str, kernels: str, kernel: str, schemes: list[str]) -> dict[str, float]:
    calls, libraries = {}, []
    for scheme in ["float", *schemes]:
        for depth in DEPTHS:
            model, x = chain(kernel, depth)
            keywords = {"quantize": scheme, "calibration": [x] if scheme in ("int8", "int7") else None}
            keywords = {"float": {}, "fp16": {"precision": "fp16"}}.get(scheme, keywords)
            result = xdsl_xnnpack.compile(model.eval(), (x,), target=profile, kernels=kernels, **keywords)
            calls[scheme, depth] = result.buffer, [x]
            libraries += [Kernels.of(result.module).built()] if kernels == "generated" else []
    if profile in emulator.CPUS:
        costs = dict(
            zip(calls, (count for count, _ in emulator.instructions(profile, list(calls.values()), libraries)))
        )
    else:
        machine.stock_runtime(1)
        for each in libraries:
            ctypes.CDLL(each)
        runners = {key: partial(machine.load_forward(file), inputs) for key, (file, inputs) in calls.items()}
        costs = machine.median_milliseconds(runners, 3)
    added = {scheme: costs[scheme, DEPTHS[1]] - costs[scheme, DEPTHS[0]] for scheme in ["float", *schemes]}
    return {scheme: round(added[scheme] / added["float"], 2) for scheme in schemes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("profiles", nargs="*", default=[resolve("host").name, *emulator.CPUS])
    parser.add_argument("--kernels", choices=("stock", "generated"), default="stock")
    options, path = parser.parse_args(), PROFILES / "schemes.json"
    table, is_generated = json.loads(path.read_bytes()), options.kernels == "generated"
    for profile in (each for each in options.profiles if not (is_generated and each == "sme")):
        half, narrow = ["fp16"] * has_half_arithmetic(profile), ["int7", "int7-dynamic"] * is_generated
        schemes = ["int8", "int8-dynamic", "int4", "int4-rotated", *narrow, *half]
        products = ratios(profile, options.kernels, "product", schemes)
        depthwise = ratios(profile, options.kernels, "depthwise", ["int8", *half])
        key = f"{profile}, generated" if is_generated else profile
        counted = profile in emulator.CPUS
        source = f"counted under qemu -cpu {emulator.CPUS[profile]}" if counted else f"timed on {machine.cpu_name()}"
        table[key] = {"source": source, **{scheme: {"product": ratio} for scheme, ratio in products.items()}}
        for scheme, ratio in depthwise.items():
            table[key][scheme]["depthwise"] = ratio
        print(key, table[key])
    path.write_text(json.dumps(table, indent=2) + "\n")


if __name__ == "__main__":
    main()
