"""`compile` and its result."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any, Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ..dialects.files import replacing
from ..emitter import emit
from ..importer import import_program
from ..transforms.patterns import Options
from ..transforms.pipeline import passes


@dataclass(frozen=True)
class CompileResult:
    buffer: bytes = field(repr=False)
    module: ModuleOp = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as temporary:
            temporary.write_bytes(self.buffer)


def compile(
    program: Any,
    example_args: tuple[Any, ...] | None = None,
    *,
    exact_nonfinite: bool = False,
    target: Literal["host", "x86-64", "arm64"] = "host",
    optimize: Literal["speed", "size"] = "speed",
) -> CompileResult:
    module = import_program(program, keep_unsupported=True)
    for each in passes(Options(exact_nonfinite, target, optimize)):
        each.apply(Context(), module)
        if os.environ.get("VERIFY"):
            module.verify()
    return CompileResult(emit(module), module)
