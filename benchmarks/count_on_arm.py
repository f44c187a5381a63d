"""Instructions that one call executes on emulated Arm CPUs, for our file and for ExecuTorch's.

    python benchmarks/count_on_arm.py [--models NAME ...] [--cache DIR] [--publish]

A count is no time: it knows nothing of caches, and one SME instruction does the work of many NEON ones.
Needs scripts/install-test-tools. `--cache` is shared with run.py.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path
from statistics import geometric_mean

import contenders
import emulator
import models
import presentation
import torch
from contenders import EXECUTORCH, FILES

import xdsl_xnnpack

SMALL_MODELS = ["MobileNetV3-S", "ShuffleNetV2", "SqueezeNet", "ViT-tiny", "U-Net", "Ranker", "LSTM", "TCN"]
"""The emulator is a thousand times slower than a CPU."""
PROFILES = ("neon-dot", "sme")


def counts(name: str, folder: Path) -> list[tuple[int, int]]:
    """Ours and ExecuTorch's, on each CPU. One file, for `arm64`, runs on all of them."""
    model, args = models.build(name)
    program, theirs = torch.export.export(model, args), folder / FILES[EXECUTORCH]
    files = [
        xdsl_xnnpack.compile(program, target="arm64").buffer,
        theirs.read_bytes() if theirs.exists() else contenders.convert(EXECUTORCH, program),
    ]
    found = []
    for profile in PROFILES:
        (ours, (result,)), (peer, _) = emulator.instructions(profile, [(file, args) for file in files])
        expected = model(*args).detach()
        torch.testing.assert_close(result, expected, rtol=0, atol=1e-4 * float(expected.abs().max()))
        found.append((ours, peer))
    return found


def table(rows: dict[str, list[tuple[int, int]]]) -> str:
    titles = [title for profile in PROFILES for title in (f"`{emulator.CPUS[profile]}`, millions", "ExecuTorch")]
    lines = [
        [name, *(cell for ours, peer in row for cell in (f"{ours / 1e6:.1f}", f"{peer / ours:.2f}"))]
        for name, row in rows.items()
    ]
    means = [geometric_mean(peer / ours for ours, peer in column) for column in zip(*rows.values())]
    lines.append(["geometric mean", *(cell for mean in means for cell in ("", f"**{mean:.2f}**"))])
    return presentation.markdown(["model", *titles], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", nargs="+", default=SMALL_MODELS)
    parser.add_argument("--cache", type=Path, help="take ExecuTorch's files from here")
    parser.add_argument("--publish", action="store_true", help="rewrite the table in docs/")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        text = table({name: counts(name, (options.cache or Path(scratch)) / name) for name in options.models})
    print(text)
    if options.publish:
        presentation.replace_section("benchmarks/count_on_arm.py", text)


if __name__ == "__main__":
    main()
