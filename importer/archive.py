"""Reading a .pt2 file, which may hold pickled code and must be trusted."""

import json
import logging
import os
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import IO, Any

from torch._export.serde import serialize
from torch.export import ExportedProgram
from torch.export.pt2_archive._package import load_pt2
from torch.utils import _pytree as pytree

from ..dialects.errors import CompileError

File = str | os.PathLike[str] | IO[bytes]

_HOW = "write one with torch.export.save(torch.export.export(model, example_args), path)"
_OP_LIBRARIES = {
    b"torch.ops.quantized_decomposed.": "torch.ao.quantization.fx._decomposed",
    b"torch.ops.torchao.": "torchao.quantization.quant_primitives",
    b"torch.ops.torchvision.": "torchvision",
    b"torch.ops.transformers.": "transformers.integrations.moe",
    b"torch.ops.llama.": "executorch.extension.llm.custom_ops.custom_ops",
}
"""A graph that names such ops can be read only once they are registered."""


def load_programs(file: File) -> dict[str, ExportedProgram]:
    """The programs of an archive by method name. The one that `torch.export.save` writes is `forward`."""
    is_path = isinstance(file, str | os.PathLike)
    name = os.fspath(file) if is_path else getattr(file, "name", "the input")
    try:
        with open(file, "rb") if is_path else nullcontext(file) as stream, _quiet(), _plain_containers():
            for library in _inspect(stream):
                import_module(library)
            stream.seek(0)
            programs = load_pt2(stream).exported_programs
    except OSError as error:
        raise CompileError(f"{name}: {error.strerror or error}") from error
    except CompileError as error:
        raise CompileError(f"{name}: {error}") from None
    except Exception as error:  # torch's reader has no error type of its own
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise CompileError(f"{name}: torch cannot read this archive: {cause}") from error
    return {"forward" if key == "model" else key: program for key, program in programs.items()}


def load_program(file: File) -> ExportedProgram:
    """The one program of an archive."""
    first, *others = load_programs(file).values()
    if others:
        raise CompileError(f"{getattr(file, 'name', file)}: the archive holds {len(others) + 1} programs, not one")
    return first


def _inspect(stream: IO[bytes]) -> set[str]:
    """Names the usual wrong files before anything is unpickled. Gives the modules that define the graphs' ops."""
    start = stream.read(8)
    if not start:
        raise CompileError("the file is empty")
    if start[4:] == b"ET12":
        raise CompileError("this is a compiled .pte, not a .pt2")
    if not start.startswith(b"PK"):
        raise CompileError(f"this is not a .pt2; {_HOW}")
    try:
        archive = zipfile.ZipFile(stream)
    except zipfile.BadZipFile:
        raise CompileError("the file is truncated or damaged") from None
    entries = {entry.partition("/")[2]: entry for entry in archive.namelist()}
    graphs = [archive.read(entry) for key, entry in entries.items() if key.startswith("models/")]
    if graphs:
        return {library for prefix, library in _OP_LIBRARIES.items() if any(prefix in graph for graph in graphs)}
    if "constants.pkl" in entries:
        raise CompileError(f"this is a TorchScript file, not a .pt2; {_HOW}")
    if "data.pkl" in entries:
        raise CompileError(f"this is a torch.save file, such as a state_dict, and has no graph; for a .pt2, {_HOW}")
    raise CompileError(f"the archive holds no exported program that this torch can read; {_HOW}")


@contextmanager
def _quiet() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


@contextmanager
def _plain_containers() -> Iterator[None]:
    """Reads output classes that nobody has imported, such as Hugging Face's, as dicts and tuples."""

    def loads(text: str) -> pytree.TreeSpec:
        protocol, spec = json.loads(text)
        return pytree.treespec_loads(json.dumps([protocol, _plain(spec)]))

    original, serialize.treespec_loads = serialize.treespec_loads, loads
    try:
        yield
    finally:
        serialize.treespec_loads = original


def _plain(spec: dict[str, Any]) -> dict[str, Any]:
    children = [_plain(child) for child in spec["children_spec"]]
    is_namedtuple = spec["type"] == "collections.namedtuple"
    name = spec["context"] if is_namedtuple else spec["type"]
    if name is None or name in pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE:
        return {**spec, "children_spec": children}
    fields = json.loads(spec["context"]) if not is_namedtuple and str(spec["context"]).startswith('["') else None
    if not is_namedtuple and str(spec["context"]).startswith("[["):
        fields = json.loads(spec["context"])[0]  # a dataclass also lists the fields that are None
    if fields is None or len(fields) != len(children):
        return {"type": "builtins.tuple", "context": "null", "children_spec": children}
    return {"type": "builtins.dict", "context": json.dumps(fields), "children_spec": children}
