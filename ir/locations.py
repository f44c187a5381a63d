"""Where an op came from, stored as `loc("node"("module.path"("file.py":line:0)))`."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeVar

from xdsl.dialects.builtin import (
    ArrayAttr,
    FileLineColLoc,
    IntAttr,
    LocationAttr,
    ModuleOp,
    NameLoc,
    NoneAttr,
    StringAttr,
)
from xdsl.ir import Attribute, Operation

from ..dialects import gen
from .methods import ASSUMES, assume, assumptions, methods

_FOLDERS = re.compile(r"^.*[/\\](?=[^/\\]*:\d+( in |$))")
"""In the text of an Origin."""
_Location = TypeVar("_Location", bound=Attribute)


@dataclass(frozen=True)
class Origin:
    node: str = ""
    """The name of the fx node."""
    module: str = ""
    """The path of the innermost module, such as `layer1.0.conv1`."""
    file: str = ""
    line: int = 0

    @staticmethod
    def of(op: Operation) -> Origin:
        return Origin.at(op.location)

    @staticmethod
    def at(location: Attribute | None) -> Origin:
        names: list[str] = []
        while isinstance(location, NameLoc):
            names.append(location.desc.data)
            location = location.location
        node, module, *_ = (*names, "", "")
        if isinstance(location, FileLineColLoc):
            return Origin(node, module, location.filename.data, location.line.data)
        return Origin(node, module)

    def location(self) -> LocationAttr:
        return NameLoc(StringAttr(self.node), _place(self.module, self.file, self.line))

    def __str__(self) -> str:
        parts = [f"{self.file}:{self.line}" if self.file else "", f"in {self.module}" if self.module else ""]
        return " ".join(filter(None, parts)) or (f"node {self.node}" if self.node else "an unknown line")


def portable(file: str) -> str:
    """A path that tells nothing of the machine: a library's file from its package on, and any other by its name."""
    path = file.replace("\\", "/")
    if not re.match(r"/|~|\.\./|[A-Za-z]:", path):
        return file
    _, is_library, within = path.rpartition("-packages/")
    return within if is_library else path.rpartition("/")[2]


def forget_folders(module: ModuleOp) -> None:
    """For IR that is to be saved."""
    for op in module.walk():
        op.location = _without_folder(op.location)
        if isinstance(op, gen.Call):
            op.origins = ArrayAttr(map(_without_folder, op.origins))
    for method in methods(module):
        shortened = [replace(each, where=_FOLDERS.sub("", each.where)) for each in assumptions(method)]
        method.attributes.pop(ASSUMES, None)
        assume(method, shortened)


def _without_folder(location: _Location) -> _Location | LocationAttr:
    origin = Origin.at(location)
    return location if origin.file == portable(origin.file) else replace(origin, file=portable(origin.file)).location()


@lru_cache(maxsize=4096)
def _place(module: str, file: str, line: int) -> NameLoc:
    source = FileLineColLoc(StringAttr(file), IntAttr(line), IntAttr(0)) if file else NoneAttr()
    return NameLoc(StringAttr(module), source)
