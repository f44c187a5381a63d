"""How each contender turns a model into a file, and runs that file."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from machine import load_forward
from torch.export import ExportedProgram

Runner = Callable[..., Any]
OURS, EXECUTORCH, EAGER, ONNXRUNTIME, OPENVINO = ALL = (
    "xdsl-xnnpack",
    "ExecuTorch",
    "eager",
    "ONNX Runtime",
    "OpenVINO",
)
FILES = {OURS: "ours.pte", EXECUTORCH: "executorch.pte", ONNXRUNTIME: "model.onnx", OPENVINO: "model.onnx"}


def convert(contender: str, program: ExportedProgram) -> bytes:
    if contender == OURS:
        import xdsl_xnnpack

        return xdsl_xnnpack.compile(program).buffer
    if contender == EXECUTORCH:
        from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
        from executorch.backends.xnnpack.utils.configs import get_transform_passes
        from executorch.exir import to_edge_transform_and_lower

        os.environ["PATH"] += os.pathsep + str(Path(sys.executable).parent)  # for its flatc
        lowered = to_edge_transform_and_lower(program, get_transform_passes(), [XnnpackPartitioner()])
        return lowered.to_executorch().buffer
    return torch.onnx.export(program, verbose=False).model_proto.SerializeToString()


def runner(contender: str, model: torch.nn.Module, folder: Path, threads: int) -> Runner:
    """A function from the model's arguments to its first output."""
    if contender == EAGER:
        torch.set_num_threads(threads)
        return torch.inference_mode()(model)
    path = folder / FILES[contender]
    if contender == ONNXRUNTIME:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(path, options)
        names = [each.name for each in session.get_inputs()]
        return lambda *args: session.run(None, dict(zip(names, map(torch.Tensor.numpy, args))))[0]
    if contender == OPENVINO:
        import openvino

        settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
        request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
        return lambda *args: request.infer([each.numpy() for each in args])[0]
    forward = load_forward(path, threads)
    return lambda *args: forward(args)[0]
