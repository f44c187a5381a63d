"""How each contender turns a model into a file, and runs that file."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import venv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs
import torch
from machine import load_forward
from torch.export import ExportedProgram

Runner = Callable[..., Any]
OURS, EXECUTORCH, LITERT, EAGER, ONNXRUNTIME, OPENVINO = ALL = (
    "xdsl-xnnpack",
    "ExecuTorch",
    "LiteRT",
    "eager",
    "ONNX Runtime",
    "OpenVINO",
)
FILES = {OURS: "ours.pte", EXECUTORCH: "executorch.pte", LITERT: "model.tflite"}
FILES |= dict.fromkeys((ONNXRUNTIME, OPENVINO), "model.onnx")


def _litert_python() -> Path:
    """The converter's environment, which is made on first use."""
    folder = platformdirs.user_cache_path("xdsl-xnnpack") / "litert"
    python, stamp = folder / "bin" / "python", folder / ".installed"
    if not stamp.exists():
        venv.create(folder, with_pip=True)
        same_torch = f"torch=={torch.__version__.partition('+')[0]}"
        subprocess.run([python, "-m", "pip", "install", "--quiet", "litert-torch", same_torch], check=True)
        stamp.touch()
    return python


def convert_with_litert(program: ExportedProgram, output: Path) -> float | None:
    """The seconds that it took, or None if LiteRT cannot convert the model."""
    with tempfile.NamedTemporaryFile(suffix=".pt2") as source:
        torch.export.save(program, source.name)
        command = [_litert_python(), "-P", Path(__file__).with_name("convert_with_litert.py"), source.name, output]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print("LiteRT failed:", *done.stderr.splitlines()[-1:], file=sys.stderr)
    return None if done.returncode else float(done.stdout.split()[-1])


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
    if contender == LITERT:
        from ai_edge_litert.interpreter import Interpreter

        call = Interpreter(str(path), num_threads=threads).get_signature_runner()
        types = {name: each["dtype"] for name, each in sorted(call.get_input_details().items())}  # int64 became int32
        return lambda *args: call(**{k: x.numpy().astype(types[k], copy=False) for k, x in zip(types, args)})[
            "output_0"
        ]
    forward = load_forward(path, threads)
    return lambda *args: forward(args)[0]
