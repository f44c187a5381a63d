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
from ..ir.files import require_apart
from ..ir.locations import forget_folders
from ..transforms.write_sidecar import WriteSidecar
from .model_files import model_files

_FILE_OPTIONS = ("inputs", "plan", "tuning_file")
"""Those options of the passes that name a file to read."""


@dataclass(frozen=True)
class Pt2Frontend(Frontend):
    """Imports a .pt2."""

    name = "pt2"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        from ..importer import import_program, load_programs

        module, path = import_program(load_programs(input)), Path(input_name).absolute()
        module.attributes[sidecar.ATTRIBUTE] = sidecar.SidecarAttr(sidecar.Home(path.stem, path.parent))
        forget_folders(module)  # the tool prints what it gets
        keep_weights_beside_output()
        return module


@dataclass(frozen=True)
class PteTarget(Target):
    """Writes a partitioned module to `path`. xdsl-opt's own `-o` can take only text."""

    name = "pte"
    path: str
    debug_info: bool | None = None
    """As the keyword of `compile`."""

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        from ..emitter import emit_parts
        from .saving import debug_path, save_program

        path = Path(self.path)
        debug = debug_path(path, self.debug_info)
        require_apart([path, debug], [*model_files(module), *_files_of_tool()])
        program, debug_info, _ = emit_parts(module, bool(self.debug_info))
        save_program(path, program, debug_info if debug else None, None)


def _running_tool() -> Any:
    """xdsl-opt shows its arguments to no pass, frontend or target, so it is looked for among the callers."""
    callers = (frame.f_locals.get("self") for frame, _ in traceback.walk_stack(None))
    tool = next((each for each in callers if hasattr(each, "output_resulting_program")), None)
    return tool if hasattr(tool, "pipeline") else None


def _files_of_tool() -> list[Path]:
    if (tool := _running_tool()) is None:
        return []
    options = (getattr(each, name, None) for each in tool.pipeline.passes for name in _FILE_OPTIONS)
    return [
        Path(each) for each in (tool.args.input_file, tool.args.output_file, *options) if each and type(each) is str
    ]


def keep_weights_beside_output() -> None:
    """Ends the pipeline of a running `xdsl-opt -o out.mlir` with write-sidecar."""
    tool = _running_tool()
    if tool is None or tool.args.target != "mlir" or not tool.args.output_file:
        return
    output = Path(tool.args.output_file)
    last = WriteSidecar(str(output.parent))
    if output.is_file() and not output.is_relative_to("/dev") and last not in tool.pipeline.passes[-1:]:
        tool.pipeline = replace(tool.pipeline, passes=(*tool.pipeline.passes, last))


def prim_dialect() -> Dialect:
    keep_weights_beside_output()
    return prim.Prim
