"""Times each way to run an int8 convolution on this machine, and fits the rates by which the compiler chooses.

python benchmarks/fit_integer_convolutions.py [--write]
"""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch

import xdsl_xnnpack
from xdsl_xnnpack.transforms.analysis.geometry import Geometry
from xdsl_xnnpack.transforms.low_precision import widening

# Image side, input and output channels, kernel, stride, padding.
LAYERS = [
    (224, 3, 64, 7, 2, 3),
    (224, 3, 32, 3, 2, 1),
    (224, 3, 192, 16, 16, 0),
    (224, 3, 96, 4, 4, 0),
    (112, 3, 32, 3, 1, 1),
    (112, 1, 32, 5, 1, 2),
    (112, 12, 32, 3, 2, 1),
    (56, 16, 64, 3, 1, 1),
    (56, 64, 64, 3, 1, 1),
    (56, 64, 128, 3, 2, 1),
    (28, 128, 128, 3, 1, 1),
    (14, 256, 256, 3, 1, 1),
]
KINDS = ("product", "tap", "result", "copy", "copy_row")


def compiled(layer: torch.nn.Conv2d, image: torch.Tensor, plan: widening.Plan) -> Callable[[], object]:
    """The image is NHWC already and only one pixel of the result leaves, so that little but the layer is timed."""

    class Model(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.layer = layer

        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return self.layer(x.permute(0, 3, 1, 2))[:, :, :1, :1]

    with mock.patch.object(widening, "quickest", return_value=plan):
        result = xdsl_xnnpack.compile(Model().eval(), (image,), quantize="int8", calibration=[image])
    return partial(xdsl_xnnpack.load(result.buffer, threads=1), image)


def least_nanoseconds(calls: list[Callable[[], object]], rounds: int) -> list[float]:
    """The contenders take turns, so that a busy moment costs them all."""
    times = np.empty((rounds, len(calls)))
    for index in np.ndindex(times.shape):
        start = time.thread_time_ns()
        calls[index[1]]()
        times[index] = time.thread_time_ns() - start
    return times.min(0).tolist()


def fit(work: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Least squares on the relative error. A kind of work that would get a negative rate gets none."""
    used, rates = np.ones(work.shape[1], bool), np.zeros(work.shape[1])
    while True:
        rates[:], rates[used] = 0, np.linalg.lstsq(work[:, used] / times[:, None], np.ones(len(times)))[0]
        if rates.min() >= 0:
            return rates
        used[rates.argmin()] = False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--write", action="store_true", help="store the rates in the package")
    arguments = parser.parse_args()
    labels, work, calls = [], [], []
    for side, inputs, outputs, kernel, stride, padding in LAYERS:
        layer, image = torch.nn.Conv2d(inputs, outputs, kernel, stride, padding), torch.randn(1, side, side, inputs)
        g = Geometry((kernel,) * 2, (stride,) * 2, (1, 1), (padding,) * 2, (padding,) * 2, (0, 0))
        size = (side + 2 * padding - kernel) // stride + 1
        for plan in widening.plans((side, side, inputs), outputs, g):
            labels.append(f"{side}², {inputs}→{outputs}, {kernel}x{kernel} / {stride}".ljust(28) + plan.name.ljust(8))
            work.append([plan.work((size, size))[kind] for kind in KINDS])
            calls.append(compiled(layer, image, plan))
    times = np.array(least_nanoseconds(calls, arguments.rounds))
    rates = fit(np.array(work, float), times)
    for label, measured, predicted in zip(labels, times, np.array(work) @ rates):
        print(f"{label} {measured / 1e6:6.2f} ms, predicted {predicted / 1e6:6.2f}")
    text = json.dumps({"nanoseconds": {kind: float(f"{rate:.3g}") for kind, rate in zip(KINDS, rates)}}, indent=2)
    print(text)
    if arguments.write:
        (Path(__file__).parent.parent / "targets" / "profiles" / "avx2-int8.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
