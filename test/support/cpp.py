"""Building runner.cpp against the libraries of an executorch wheel, and calling it."""

import hashlib
import io
import json
import os
import subprocess
from pathlib import Path

import torch

from xdsl_xnnpack.dialects import dtypes
from xdsl_xnnpack.ir.torch_bridge import from_torch_dtype, to_torch_dtype

from . import tools

_SOURCE = Path(__file__).with_name("runner.cpp")
_LIBRARIES = ("executorch", "executorch_threadpool", "executorch_backend_xnnpack", "executorch_kernels_optimized")
_RUNTIME_ERROR = 2


def build_command(compiler, wheel, source):
    include, lib = wheel / "include", wheel / "lib"
    return [
        *(tools.program(compiler), "-std=c++20", "-w", "-DC10_USING_CUSTOM_GENERATED_MACROS", source),
        *(f"-I{include}", f"-I{include}/executorch/runtime/core/portable_type/c10"),
        # Nothing refers to the backend and the kernels, which register themselves.
        *(f"-L{lib}", f"-Wl,-rpath,{lib}", "-Wl,--no-as-needed", *(f"-l{each}" for each in _LIBRARIES)),
    ]


def runner(compiler, wheel):
    """Built once for each source, compiler and wheel."""
    command, lib = build_command(compiler, wheel, _SOURCE), wheel / "lib"
    inputs = [compiler, str(wheel), (lib / "libexecutorch.so").stat().st_mtime, _SOURCE.read_text()]
    built = tools.FOLDER / f"runner-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]}"
    if not built.exists():
        tools.FOLDER.mkdir(exist_ok=True)
        temporary = built.with_suffix(f".{os.getpid()}")
        subprocess.run([*command, "-o", temporary], check=True)
        temporary.replace(built)
    return built


def run(command, calls):
    """The results of each (file index, method, flat inputs)."""
    request = b"".join(
        f"{file} {json.dumps(method, ensure_ascii=False)} {len(inputs)}\n".encode() + b"".join(map(_written, inputs))
        for file, method, inputs in calls
    )
    # glibc then overwrites what is freed, so that a use after free cannot pass by luck.
    done = subprocess.run(command, input=request, capture_output=True, env={**os.environ, "MALLOC_PERTURB_": "165"})
    log = done.stderr.decode(errors="replace")[-2000:]
    if done.returncode == _RUNTIME_ERROR:
        raise RuntimeError(f"the runtime failed: {log}")
    assert done.returncode == 0, f"the runtime died with exit code {done.returncode}: {log}"
    stream = io.BytesIO(done.stdout)
    return [[_read(stream) for _ in range(int(stream.readline()))] for _ in calls]


def _written(value):
    if value is None:
        return b"none\n"
    if not isinstance(value, torch.Tensor):
        return f"{type(value).__name__} {value + 0}\n".encode()
    order = range(value.dim()) if value.is_contiguous() else (0, 2, 3, 1)
    in_memory = value.detach().permute(tuple(order))
    assert in_memory.is_contiguous(), "the runtime takes contiguous and channels-last tensors only"
    data = (
        torch.empty(in_memory.numel(), dtype=value.dtype).copy_(in_memory.flatten()).view(torch.uint8).numpy().tobytes()
    )
    numbers = (from_torch_dtype(value.dtype).scalar_type, value.dim(), *value.shape, *order, len(data))
    return f"tensor {' '.join(map(str, numbers))}\n".encode() + data


def _read(stream):
    kind, _, text = stream.readline().decode().strip().partition(" ")
    if kind != "tensor":
        parsers = {"none": lambda _: None, "bool": "1".__eq__, "int": int, "float": float, "string": json.loads}
        return parsers[kind](text)
    scalar_type, rank, *numbers, count = map(int, text.split())
    sizes, order = numbers[:rank], numbers[rank:]
    (dtype,) = (to_torch_dtype(each) for each in dtypes.ALL if each.scalar_type == scalar_type)
    flat = torch.frombuffer(bytearray(stream.read(count)), dtype=dtype) if count else torch.empty(0, dtype=dtype)
    return flat.reshape([sizes[axis] for axis in order]).permute([order.index(axis) for axis in range(rank)])
