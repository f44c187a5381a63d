"""Reading a .pt2 without running anything that is in it, which torch's own loader would."""

import logging
import os
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import IO

from torch.export import ExportedProgram
from torch.export.pt2_archive.constants import ARCHIVE_VERSION_PATH, ARCHIVE_VERSION_VALUE

from ...base.errors import CompileError
from ...base.torch_internals import (
    QUANTIZED_OPS,
    VMAP_FUNCTIONS,
    ExportedProgramDeserializer,
    set_example_inputs,
    set_guards_code,
)
from .graph import checked_program
from .tensors import example_inputs, tensors

File = str | os.PathLike[str] | IO[bytes]

_HOW = "write one with torch.export.save(torch.export.export(model, example_args), path)"
_OP_LIBRARIES = {
    b"torch.ops.quantized_decomposed.": QUANTIZED_OPS,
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
        with open(file, "rb") if is_path else nullcontext(file) as stream, _quiet():
            archive = _Archive(stream)
            programs = {model: archive.program(model) for model in archive.models}
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise CompileError(f"{name}: the file is truncated or damaged") from None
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


class _Archive:
    """Names the usual wrong files."""

    def __init__(self, stream: IO[bytes]):
        start = stream.read(8)
        if not start:
            raise CompileError("the file is empty")
        if start[4:] == b"ET12":
            raise CompileError("this is a compiled .pte, not a .pt2")
        if not start.startswith(b"PK"):
            raise CompileError(f"this is not a .pt2; {_HOW}")
        self._zip = zipfile.ZipFile(stream)
        self._entries = {entry.partition("/")[2]: entry for entry in self._zip.namelist()}
        graphs = (key for key in self._entries if key.startswith("models/") and key.endswith(".json"))
        self.models = [key.removeprefix("models/").removesuffix(".json") for key in graphs]
        if "constants.pkl" in self._entries:
            raise CompileError(f"this is a TorchScript file, not a .pt2; {_HOW}")
        if "data.pkl" in self._entries:
            raise CompileError(f"this is a torch.save file, such as a state_dict, and has no graph; for a .pt2, {_HOW}")
        if not self.models or self._read(ARCHIVE_VERSION_PATH).decode() != ARCHIVE_VERSION_VALUE:
            raise CompileError(f"the archive holds no exported program that this torch can read; {_HOW}")

    def _read(self, entry: str) -> bytes:
        """Unlike torch's reader, this one checks the entry's CRC."""
        if entry not in self._entries:
            raise CompileError(f"the file is damaged: it lacks {entry}")
        return self._zip.read(self._entries[entry])

    def program(self, model: str) -> ExportedProgram:
        graph = self._read(f"models/{model}.json")
        for library in (library for prefix, library in _OP_LIBRARIES.items() if prefix in graph):
            import_module(library)
        checked = checked_program(graph)
        weights, constants = (tensors(self._read, self._entries, model, kind) for kind in ("weights", "constants"))
        program = ExportedProgramDeserializer().deserialize(checked, weights, constants)
        if any(getattr(node.target, "__module__", "") == VMAP_FUNCTIONS for node in program.graph.nodes):
            # vmap needs tracing again. That must come now: with example inputs, torch would run the guards as Python.
            program = program.run_decompositions({})
            set_guards_code(program, checked.guards_code)
        examples = f"data/sample_inputs/{model}.pt"
        set_example_inputs(program, example_inputs(self._read(examples)) if examples in self._entries else None)
        return program


@contextmanager
def _quiet() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
