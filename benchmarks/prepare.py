"""Converts models with the peers' tools, which is slow, and keeps the files for run.py and count_on_arm.py.

    python benchmarks/prepare.py [--models NAME ...] [--peers NAME ...] [--cache DIR]

Those scripts convert what is missing themselves. A file is made again when a tool's version or the model's layers
change. A conversion that failed is remembered too: delete its folder to try again.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import logging
import os
import sys
import tempfile
import time
import warnings
from functools import cached_property, partial
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import conversions
import machine
import models
import platformdirs
import torch
from contenders import EXECUTORCH, LITERT, MNN, NCNN, ONNXRUNTIME, OPENVINO, PEERS
from torch.export import ExportedProgram


class _Format(NamedTuple):
    suffix: str
    packages: tuple[str, ...]
    """Those beside torch on whose versions the file depends."""


_ONNX = _Format("onnx", ("onnx", "onnxscript"))
_FORMATS = {
    EXECUTORCH: _Format("pte", ("executorch",)),
    LITERT: _Format("tflite", ("ai-edge-litert",)),
    ONNXRUNTIME: _ONNX,
    OPENVINO: _ONNX,
    NCNN: _Format("param", ("pnnx",)),
    MNN: _Format("mnn", (*_ONNX.packages, "mnn")),
}


class Prepared(NamedTuple):
    file: Path
    facts: dict[str, Any]
    """What converting cost, or under `failed` why there is no file."""


class Model:
    """A model of the benchmark, and the peers' files for it."""

    def __init__(self, name: str, cache: Path) -> None:
        self.name, self.example = name, models.build(name)
        self._folder = cache.absolute() / name

    @cached_property
    def program(self) -> ExportedProgram:
        return torch.export.export(*self.example)

    def prepared(self, peer: str) -> Prepared:
        folder = self._folder_for(_FORMATS[peer])
        file = folder / f"model.{_FORMATS[peer].suffix}"
        if not folder.exists():
            self._fill(folder, peer, file.name)
        return Prepared(file, json.loads((folder / "facts.json").read_bytes()))

    def _folder_for(self, format: _Format) -> Path:
        module, args = self.example
        versions = [metadata.version(each) for each in ("torch", *format.packages)]
        key = repr((versions, module, [(each.shape, each.dtype) for each in args]))
        return self._folder / f"{format.suffix}-{versions[-1]}-{hashlib.sha256(key.encode()).hexdigest()[:8]}"

    def _fill(self, folder: Path, peer: str, file_name: str) -> None:
        """The folder appears only when it is whole."""
        if peer == LITERT:
            conversions.litert_python()  # a failed installation is not to be remembered as a failed model
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            file = Path(scratch, file_name)
            facts = machine.unless_it_fails(self._convert, peer, file)
            file.with_name("facts.json").write_text(json.dumps(facts))
            if not folder.exists():  # another process may have been quicker
                file.parent.rename(folder)

    def _convert(self, peer: str, file: Path) -> dict[str, float]:
        if peer == EXECUTORCH:
            return self._lower(file)
        if peer == LITERT:
            return {"compile_s": conversions.to_litert(self.program, file)}
        if peer == NCNN:
            conversions.to_ncnn(self.example, file)
        elif peer == MNN:
            conversions.to_mnn(self.prepared(ONNXRUNTIME).file, file)
        else:
            conversions.to_onnx(self.program, file)
        return {}

    def _lower(self, file: Path) -> dict[str, float]:
        """Time spent waiting for a processor is not held against ExecuTorch, and nor are its imports."""
        conversions.to_executorch(models.smallest_program(), file)
        lower = partial(conversions.to_executorch, self.program, file)
        wall, processor = time.perf_counter(), _processor_seconds()
        _, peak = machine.with_peak_memory(lower)
        seconds = min(time.perf_counter() - wall, _processor_seconds() - processor)
        return {"compile_s": seconds, "compile_mb": peak, "file_mb": file.stat().st_size / 1e6}


def _processor_seconds() -> float:
    used = os.times()
    return used.user + used.system + used.children_user + used.children_system


def add_cache_option(parser: argparse.ArgumentParser) -> None:
    default = platformdirs.user_cache_path("xdsl-xnnpack") / "benchmarks"
    parser.add_argument("--cache", type=Path, default=default, help="where the peers' files are kept: %(default)s")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--models", nargs="+", default=list(models.MODELS))
    parser.add_argument("--peers", nargs="*", default=PEERS, choices=PEERS)
    add_cache_option(parser)


def set_up() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    machine.stock_runtime()


def files_of(model: Model, peers: list[str]) -> dict[str, Prepared]:
    """Eager has none."""
    found = {each: model.prepared(each) for each in peers if each in _FORMATS}
    for peer, (_, facts) in found.items():
        if "failed" in facts:
            print(f"{model.name}: no file for {peer}: {facts['failed']}", file=sys.stderr)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_options(parser)
    options = parser.parse_args()
    set_up()
    for name in options.models:
        files_of(Model(name, options.cache), options.peers)
        print(f"{name} is prepared in {options.cache / name}", flush=True)


if __name__ == "__main__":
    main()
