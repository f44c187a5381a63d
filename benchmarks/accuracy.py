"""The error, time and size of each scheme on pretrained models, with inputs that calibration has not seen.

    python benchmarks/accuracy.py [--models NAME ...] [--kernels generated] [--publish]

Images are crops of the photographs that come with scikit-image. Text is Python's language reference, from pydoc.
Run it with nothing else running.
"""

from __future__ import annotations

import argparse
import ctypes
import re
from collections.abc import Callable, Iterator
from functools import partial
from pydoc_data.topics import topics
from typing import Any

import machine
import models
import presentation
import torch
from torch import Tensor, nn

import xdsl_xnnpack
from xdsl_xnnpack.backends.generated.library import Kernels

Batch = tuple[Tensor, ...]
COUNT = 32
"""Of the batches that calibrate, and of those that test."""
SCHEMES: dict[str, dict[str, Any]] = {
    "float": {},
    "`int8-dynamic`": {"quantize": "int8-dynamic"},
    "`int8`, calibrated": {"quantize": "int8", "calibration": ...},
    "`int4`": {"quantize": "int4"},
    "`int4`, calibrated": {"quantize": "int4", "calibration": ...},
    "`auto`, 0.02": {"quantize": "auto", "calibration": ..., "max_error": 0.02},
}
GENERATED_SCHEMES: dict[str, dict[str, Any]] = {
    **{label: SCHEMES[label] for label in ("float", "`int8-dynamic`", "`int8`, calibrated")},
    "`int7`, calibrated": {"quantize": "int7", "calibration": ...},
    "`int4`": SCHEMES["`int4`"],
}


def images() -> list[Batch]:
    from skimage import data
    from torchvision.transforms.v2 import functional as image

    photographs = [image.to_image(each()) / 255 for each in (data.astronaut, data.chelsea, data.coffee, data.rocket)]
    crops = []
    for photograph in photographs * (2 * COUNT // len(photographs)):
        side = int(torch.randint(100, min(photograph.shape[1:]), ()))
        top, left = (int(torch.randint(size - side, ())) for size in photograph.shape[1:])
        crops.append(image.resized_crop(photograph, top, left, side, side, [224, 224]).as_subclass(Tensor))
    return [((each[None].contiguous() - 0.45) / 0.225,) for each in crops]


def paragraphs() -> list[str]:
    """Those of plain prose, shuffled."""
    found = {" ".join(each.split()) for topic in topics.values() for each in topic.split("\n\n") if each[:1].isupper()}
    prose = sorted(each for each in found if len(each) > 150 and not re.search(r"::=|>>>|[-=*]{4}", each))
    return [prose[at] for at in torch.randperm(len(prose))]


def sentences(name: str) -> list[Batch]:
    from transformers import AutoTokenizer

    encode = partial(AutoTokenizer.from_pretrained(name), padding="max_length", truncation=True, return_tensors="pt")
    return [
        (each.input_ids, each.attention_mask) for each in (encode(p, max_length=64) for p in paragraphs()[: 2 * COUNT])
    ]


def _encoder(name: str, inputs: Callable[[], list[Batch]]) -> tuple[nn.Module, list[Batch]]:
    return models.HiddenStates(name).eval(), inputs()


MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MODELS = {
    "ResNet-18": lambda: (models.build("ResNet-18")[0], images()),
    "DINOv2-small": partial(_encoder, "facebook/dinov2-small", images),
    "MiniLM": partial(_encoder, MINILM, partial(sentences, MINILM)),
}


def files(model: nn.Module, batches: list[Batch], kernels: str) -> Iterator[bytes]:
    """Any libraries are loaded."""
    program = torch.export.export(model, batches[0])
    for keywords in schemes_for(kernels).values():
        given = {name: batches if each is ... else each for name, each in keywords.items()}
        result = xdsl_xnnpack.compile(program, kernels=kernels, **given)
        if kernels == "generated":
            ctypes.CDLL(Kernels.of(result.module).built())
        yield result.buffer


def schemes_for(kernels: str) -> dict[str, dict[str, Any]]:
    return GENERATED_SCHEMES if kernels == "generated" else SCHEMES


def error_rows(name: str, kernels: str) -> list[list[str]]:
    model, batches = MODELS[name]()
    buffers, tests = list(files(model, batches[:COUNT], kernels)), batches[COUNT:]
    runners, expected = list(map(machine.load_forward, buffers)), torch.cat([model(*each) for each in tests])
    errors = [(torch.cat([run(each)[0] for each in tests]) - expected).norm() / expected.norm() for run in runners]
    calls = {label: partial(run, tests[0]) for label, run in zip(schemes_for(kernels), runners)}
    times = machine.median_milliseconds(calls, 15, 25)
    return [
        [f"{name}, error", *(f"{each:.3f}" for each in errors)],
        ["speed over float", *(f"{times['float'] / each:.2f}" for each in times.values())],
        ["MB", *(f"{len(each) / 1e6:.1f}" for each in buffers)],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=list(MODELS))
    parser.add_argument("--kernels", choices=("stock", "generated"), default="stock")
    parser.add_argument("--publish", action="store_true", help="rewrite the tables in docs/")
    options = parser.parse_args()
    machine.stock_runtime()
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    rows = [row for name in options.models for row in error_rows(name, options.kernels)]
    table = presentation.markdown(["", *schemes_for(options.kernels)], rows)
    parts = [f"Measured on one thread of {machine.cpu_name()}.", table]
    print(text := "\n\n".join(parts))
    if options.publish:
        suffix = ", generated" * (options.kernels == "generated")
        presentation.replace_section(f"benchmarks/accuracy.py{suffix}", text, "quantization.md")


if __name__ == "__main__":
    main()
