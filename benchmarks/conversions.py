"""How each peer's own tools turn a model into a file."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import venv
from importlib import metadata
from pathlib import Path

import platformdirs
import torch
from models import Example
from torch.export import ExportedProgram


def to_executorch(program: ExportedProgram, output: Path) -> None:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.backends.xnnpack.utils.configs import get_transform_passes
    from executorch.exir import to_edge_transform_and_lower

    os.environ["PATH"] += os.pathsep + str(Path(sys.executable).parent)  # for its flatc
    lowered = to_edge_transform_and_lower(program, get_transform_passes(), [XnnpackPartitioner()])
    output.write_bytes(lowered.to_executorch().buffer)


def to_onnx(program: ExportedProgram, output: Path) -> None:
    output.write_bytes(torch.onnx.export(program, verbose=False).model_proto.SerializeToString())


def to_mnn(onnx: Path, output: Path) -> None:
    """Through the converter's extension module, as the `mnnconvert` command also sends usage reports."""
    script = "import sys, _tools; _tools.mnnconvert(sys.argv)"
    arguments = "-f", "ONNX", "--modelFile", onnx, "--MNNModel", output
    log = _run(sys.executable, "-c", script, *arguments, folder=output.parent)
    if not output.exists():  # its exit code does not tell
        raise RuntimeError(" ".join(log.strip().splitlines()[-2:]))


def to_ncnn(example: Example, output: Path) -> None:
    """The graph goes to `output`, and the weights beside it. pnnx reads TorchScript, and leaves much else behind."""
    model, args = example
    types = {torch.float32: "f32", torch.int64: "i64"}
    shapes = ",".join(f"[{','.join(map(str, each.shape))}]{types[each.dtype]}" for each in args)
    pnnx = Path(str(metadata.distribution("pnnx").locate_file("pnnx/pnnx")))
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch, torch.no_grad():
        torch.jit.trace(model, args, check_trace=False).save(Path(scratch, "traced.pt"))
        _run(pnnx, "traced.pt", f"inputshape={shapes}", "fp16=0", folder=Path(scratch))
        for suffix in (".param", ".bin"):
            Path(scratch, f"traced.ncnn{suffix}").replace(output.with_suffix(suffix))


def litert_python() -> Path:
    """The converter's environment, which is made on first use."""
    folder = platformdirs.user_cache_path("xdsl-xnnpack") / "litert"
    python, stamp = folder / "bin" / "python", folder / ".installed"
    if not stamp.exists():
        venv.create(folder, with_pip=True)
        same_torch = f"torch=={torch.__version__.partition('+')[0]}"
        subprocess.run([python, "-m", "pip", "install", "--quiet", "litert-torch", same_torch], check=True)
        stamp.touch()
    return python


def to_litert(program: ExportedProgram, output: Path) -> float:
    """Gives the seconds that it took."""
    with tempfile.NamedTemporaryFile(suffix=".pt2") as source:
        torch.export.save(program, source.name)
        script = Path(__file__).resolve().with_name("litert") / "convert.py"
        return float(_run(litert_python(), "-P", script, source.name, output, folder=output.parent).split()[-1])


def _run(*command: str | Path, folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise RuntimeError(f"the converter's exit code is {done.returncode}: {''.join(done.stderr.splitlines()[-1:])}")
    return done.stdout
