"""How compile time grows with depth: a transformer and a convolutional network, and each at ten times the layers."""

from __future__ import annotations

import timeit
from collections.abc import Callable
from functools import partial

import torch
from torch import nn

import xdsl_xnnpack

LAYERS: dict[str, tuple[Callable[[], nn.Module], torch.Tensor]] = {
    "transformer": (lambda: nn.TransformerEncoderLayer(64, 4, 128, batch_first=True), torch.randn(1, 32, 64)),
    "convolutional": (
        lambda: nn.Sequential(nn.Conv2d(32, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU()),
        torch.randn(1, 32, 16, 16),
    ),
}

if __name__ == "__main__":
    for name, (layer, x) in LAYERS.items():
        programs = [torch.export.export(nn.Sequential(*(layer() for _ in range(n))).eval(), (x,)) for n in (10, 100)]
        short, long = (min(timeit.repeat(partial(xdsl_xnnpack.compile, each), number=1, repeat=3)) for each in programs)
        print(f"{name}: 10 layers {short:.2f} s, 100 layers {long:.2f} s, {long / short:.1f} times as long")
