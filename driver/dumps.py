"""The IR after each pass, as numbered files in one folder."""

import re
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from ..base.errors import CompileError
from ..base.files import require_apart
from ..ir.text import IrWriter

Observer = Callable[[str, ModuleOp], object]
"""Sees the IR after the step of that name."""
_NAME = re.compile(r"\d{2,}-.+\.mlir")


def require_spared(folder: Path, others: Sequence[Path]) -> None:
    """`others` are files that the same command reads or writes."""
    require_apart([folder], others)
    for each in others:
        if _NAME.fullmatch(each.resolve().name) and each.resolve().parent == folder.resolve():
            raise CompileError(f"{each}: the IR after a pass might replace it; name another folder for that IR")


def dumper(folder: Path, read: Sequence[Path]) -> Observer:
    require_spared(folder, read)
    folder.mkdir(parents=True, exist_ok=True)
    writer, numbers = IrWriter("weights"), count()
    return lambda stage, module: writer.write(module, folder / f"{next(numbers):02}-{stage}.mlir")
