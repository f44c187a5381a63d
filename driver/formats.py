"""xdsl-opt's way in from a .pt2 file and out to a .pte file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.frontend import Frontend
from xdsl.utils.target import Target

from ..ir.constants import sidecar
from ..ir.files import replacing


@dataclass(frozen=True)
class Pt2Frontend(Frontend):
    """Imports a .pt2. If the IR is printed, its large constants go to a sidecar beside the output or the .pt2."""

    name = "pt2"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        from ..importer import import_program, load_programs

        module, path = import_program(load_programs(input)), Path(input_name).absolute()
        module.attributes[sidecar.ATTRIBUTE] = sidecar.SidecarAttr(sidecar.Home(path.stem, path.parent))
        return module


@dataclass(frozen=True)
class PteTarget(Target):
    """Writes a partitioned module to `path`. xdsl-opt's own `-o` can take only text."""

    name = "pte"
    path: str

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        from ..emitter import emit

        with replacing(self.path) as temporary:
            temporary.write_bytes(emit(module))
