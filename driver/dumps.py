"""The IR after each pass, as numbered files in one folder."""

import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from ..dialects.errors import CompileError
from ..ir.files import require_apart
from ..ir.text import IrWriter
from .steps import Observer

_NAME = re.compile(r"\d{2,}-.+\.mlir")


def dumper(folder: Path, others: Iterable[Path]) -> Observer:
    """`others` are the files that the same command reads or writes."""
    others = list(others)
    require_apart([folder], others)
    for each in others:
        if _NAME.fullmatch(each.resolve().name) and each.resolve().parent == folder.resolve():
            raise CompileError(f"{each}: the IR after a pass might replace it; name another folder for that IR")
    folder.mkdir(parents=True, exist_ok=True)
    writer, numbers = IrWriter("weights"), count()
    return lambda stage, module: writer.write(module, folder / f"{next(numbers):02}-{stage}.mlir")
