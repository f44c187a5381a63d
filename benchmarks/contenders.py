"""The contenders, and how each runs its file."""

from __future__ import annotations

import ctypes
import importlib
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
from machine import load_forward
from torch import Tensor

Runner = Callable[..., Any]
"""From the model's arguments to its first output."""
GENERATED, STOCK = OURS = "generated", "stock"
"""Our two kinds of file, by their value of the option `kernels`."""
EXECUTORCH, LITERT, EAGER = "ExecuTorch", "LiteRT", "eager"
ONNXRUNTIME, OPENVINO, NCNN, MNN = ENGINES = "ONNX Runtime", "OpenVINO", "ncnn", "MNN"
"""We are compared with the best of these on each model."""
PEERS = EXECUTORCH, LITERT, EAGER, *ENGINES
PTE_FILES = *OURS, EXECUTORCH

_MODULES = {
    LITERT: "ai_edge_litert.interpreter",
    ONNXRUNTIME: "onnxruntime",
    OPENVINO: "openvino",
    NCNN: "ncnn",
    MNN: "MNN",
}


def import_runtimes(names: Iterable[str]) -> None:
    """Ahead of time, so that imports count neither as start-up nor as memory. Their usage reports are turned off."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    sys.modules["openvino_telemetry"] = None  # OpenVINO then takes a stub
    for each in ("executorch.runtime", *(_MODULES[name] for name in names if name in _MODULES)):
        importlib.import_module(each)


def library_of(pte: Path) -> Path:
    return pte.with_suffix(".kernels") / f"lib{pte.stem}.so"


def runner(contender: str, source: Path | torch.nn.Module, threads: int) -> Runner:
    """The source is a file, or for eager the model."""
    loaders = {
        GENERATED: _generated,
        STOCK: _pte,
        EXECUTORCH: _pte,
        LITERT: _litert,
        EAGER: _eager,
        ONNXRUNTIME: _onnxruntime,
        OPENVINO: _openvino,
        NCNN: _ncnn,
        MNN: _mnn,
    }
    return loaders[contender](source, threads)


def _pte(file: Path, threads: int) -> Runner:
    forward = load_forward(file, threads)
    return lambda *args: forward(args)[0]


def _generated(file: Path, threads: int) -> Runner:
    ctypes.CDLL(str(library_of(file)))
    return _pte(file, threads)


def _eager(model: torch.nn.Module, threads: int) -> Runner:
    torch.set_num_threads(threads)
    return torch.inference_mode()(model)


def _litert(file: Path, threads: int) -> Runner:
    from ai_edge_litert.interpreter import Interpreter

    call = Interpreter(str(file), num_threads=threads).get_signature_runner()
    types = {name: each["dtype"] for name, each in sorted(call.get_input_details().items())}  # int64 became int32
    return lambda *args: call(**{k: x.numpy().astype(types[k], copy=False) for k, x in zip(types, args)})["output_0"]


def _onnxruntime(file: Path, threads: int) -> Runner:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    return lambda *args: session.run(None, dict(zip(names, map(Tensor.numpy, args))))[0]


def _openvino(file: Path, threads: int) -> Runner:
    import openvino

    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(file, "CPU", settings).create_infer_request()
    return lambda *args: request.infer([each.numpy() for each in args])[0]


def _narrowed(x: Tensor) -> Tensor:
    """Neither ncnn nor MNN has 64-bit integers."""
    return x if x.is_floating_point() else x.int()


def _ncnn(file: Path, threads: int) -> Runner:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = threads
    for shortcut in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{shortcut}", False)
    if net.load_param(str(file)) or net.load_model(str(file.with_suffix(".bin"))):
        raise RuntimeError("ncnn cannot load what pnnx wrote")
    inputs, output = net.input_names(), net.output_names()[0]

    def run(*args: Tensor) -> Any:
        arrays = [_narrowed(each).squeeze(0).numpy() for each in args]  # it has no axis for a batch of one
        with net.create_extractor() as extractor:
            for name, array in zip(inputs, arrays):
                extractor.input(name, ncnn.Mat(array).clone())
            status, result = extractor.extract(output)
            if status:
                raise RuntimeError(f"ncnn's call ended with {status}")
            return result.numpy().copy()

    return run


def _mnn(file: Path, threads: int) -> Runner:
    from MNN import expr, nn

    on_cpu = nn.create_runtime_manager(({"backend": 0, "numThread": threads, "precision": "high"},))
    module = nn.load_module_from_file(str(file), [], [], runtime_manager=on_cpu, rearrange=True)
    types = {torch.float32: expr.float, torch.int32: expr.int}

    def run(*args: Tensor) -> Any:
        inputs = [expr.const(x.numpy(), list(x.shape), expr.NCHW, types[x.dtype]) for x in map(_narrowed, args)]
        result = expr.convert(module.forward(inputs)[0], expr.NCHW)
        return result.read().copy()

    return run
