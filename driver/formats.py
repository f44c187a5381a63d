"""xdsl-opt's way in from a .pt2 file, and out to a .pte file or to a .mlir with its weights."""

import traceback
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Dialect
from xdsl.utils.frontend import Frontend
from xdsl.utils.target import Target

from ..dialects import prim
from ..ir.constants import sidecar
from ..ir.files import write_bytes
from ..transforms.write_sidecar import WriteSidecar


@dataclass(frozen=True)
class Pt2Frontend(Frontend):
    """Imports a .pt2."""

    name = "pt2"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        from ..importer import import_program, load_programs

        module, path = import_program(load_programs(input)), Path(input_name).absolute()
        module.attributes[sidecar.ATTRIBUTE] = sidecar.SidecarAttr(sidecar.Home(path.stem, path.parent))
        keep_weights_beside_output()
        return module


@dataclass(frozen=True)
class PteTarget(Target):
    """Writes a partitioned module to `path`. xdsl-opt's own `-o` can take only text."""

    name = "pte"
    path: str

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        from ..emitter import emit

        write_bytes(self.path, emit(module))


def keep_weights_beside_output() -> None:
    """Ends the pipeline of a running `xdsl-opt -o out.mlir` with write-sidecar.

    The tool shows its arguments to no pass, frontend or target, so it is looked for among the callers.
    """
    callers = (frame.f_locals.get("self") for frame, _ in traceback.walk_stack(None))
    tool: Any = next((each for each in callers if hasattr(each, "output_resulting_program")), None)
    if tool is None or not hasattr(tool, "pipeline") or tool.args.target != "mlir" or not tool.args.output_file:
        return
    output = Path(tool.args.output_file)
    last = WriteSidecar(str(output.parent))
    if output.is_file() and not output.is_relative_to("/dev") and last not in tool.pipeline.passes[-1:]:
        tool.pipeline = replace(tool.pipeline, passes=(*tool.pipeline.passes, last))


def prim_dialect() -> Dialect:
    keep_weights_beside_output()
    return prim.Prim
