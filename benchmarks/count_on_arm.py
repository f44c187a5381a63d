"""Instructions that one call executes on emulated Arm CPUs, for our two kinds of file and for ExecuTorch's.

    python benchmarks/count_on_arm.py [--models NAME ...] [--profiles NAME ...] [--cache DIR] [--publish]

A count is no time: it knows nothing of caches, and one SME instruction does the work of many NEON ones.
Needs scripts/install-test-tools. `--cache` is shared with run.py.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean

import contenders
import emulator
import prepare
import presentation
import torch
from contenders import EXECUTORCH, GENERATED, OURS, STOCK

import xdsl_xnnpack

SMALL_MODELS = ["MobileNetV3-S", "ShuffleNetV2", "SqueezeNet", "ViT-tiny", "U-Net", "Ranker", "LSTM", "TCN"]
"""The emulator is a thousand times slower than a CPU."""
PROFILES = ("neon-dot", "sme")
_RATIOS = (GENERATED, STOCK), (GENERATED, EXECUTORCH), (STOCK, EXECUTORCH)

Counts = dict[str, int]
"""By contender."""


def counts(model: prepare.Model, profiles: list[str]) -> dict[str, Counts]:
    """On each CPU. One file of each kind, for `arm64`, runs on all of them."""
    module, args = model.example
    expected = module(*args).detach()
    with tempfile.TemporaryDirectory() as scratch:
        files = {kind: Path(scratch, f"{kind}.pte") for kind in OURS}
        for kind, file in files.items():
            xdsl_xnnpack.compile(model.program, target="arm64", kernels=kind).save(file)
        files[EXECUTORCH] = model.prepared(EXECUTORCH).file

        def count(profile: str, contender: str) -> int:
            file = files[contender]
            libraries = [contenders.library_of(file)] if contender == GENERATED else []
            ((instructions, (result,)),) = emulator.instructions(profile, [(file.read_bytes(), args)], libraries)
            torch.testing.assert_close(result, expected, rtol=0, atol=1e-4 * float(expected.abs().max()))
            return instructions

        emulator.build_runner()
        with ThreadPoolExecutor() as pool:  # a count does not depend on what else runs
            started = {profile: {each: pool.submit(count, profile, each) for each in files} for profile in profiles}
    return {profile: {each: job.result() for each, job in jobs.items()} for profile, jobs in started.items()}


def table(profile: str, rows: dict[str, Counts]) -> str:
    titles = [*(f"{each}, millions" for each in OURS), *(f"{ours} over {peer}" for ours, peer in _RATIOS)]
    ratios = {name: [row[peer] / row[ours] for ours, peer in _RATIOS] for name, row in rows.items()}
    lines = [
        [name, *(f"{row[each] / 1e6:.1f}" for each in OURS), *(f"{each:.2f}" for each in ratios[name])]
        for name, row in rows.items()
    ]
    means = [f"**{geometric_mean(column):.2f}**" for column in zip(*ratios.values())]
    lines.append(["geometric mean", *[""] * len(OURS), *means])
    return presentation.markdown([f"on `{emulator.CPUS[profile]}`", *titles], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", nargs="+", default=SMALL_MODELS)
    parser.add_argument("--profiles", nargs="+", default=PROFILES, choices=list(emulator.CPUS))
    prepare.add_cache_option(parser)
    parser.add_argument("--publish", action="store_true", help="rewrite the tables in docs/")
    options = parser.parse_args()
    prepare.set_up()
    found = {}
    for name in options.models:
        found[name] = counts(prepare.Model(name, options.cache), options.profiles)
        print(name, found[name], file=sys.stderr)
    text = "\n\n".join(table(each, {name: row[each] for name, row in found.items()}) for each in options.profiles)
    print(text)
    if options.publish:
        presentation.replace_section("benchmarks/count_on_arm.py", text)


if __name__ == "__main__":
    main()
