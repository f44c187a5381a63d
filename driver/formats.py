"""xdsl-opt's way in from a .pt2 file, and out to a .pte file."""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.frontend import Frontend
from xdsl.utils.target import Target

from ..base import xdsl_opt
from ..base.files import require_apart
from ..dialects.constants import sidecar
from ..ir.locations import forget_folders
from ..ir.settings import settle
from . import kernels_folder
from .model_files import model_files


@dataclass(frozen=True)
class Pt2Frontend(Frontend):
    """Imports a .pt2."""

    name = "pt2"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        from ..importer import import_program, load_programs

        module, path = import_program(load_programs(input)), Path(input_name).absolute()
        module.attributes[sidecar.ATTRIBUTE] = sidecar.SidecarAttr(sidecar.Home(path.stem, path.parent, path))
        forget_folders(module)  # the tool prints what it gets
        return module


@dataclass(frozen=True)
class PteTarget(Target):
    """Writes a partitioned module to `path`, with any generated kernels. xdsl-opt's own `-o` can take only text."""

    name = "pte"
    path: str
    debug_info: bool | None = None
    """As the keyword of `compile`."""

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        from ..decide.programs import kernels_of
        from ..emitter import emit_parts
        from .saving import debug_path, save_program

        path = Path(self.path)
        with_names = settle(module, {"debug_info": self.debug_info}).debug_info
        debug = debug_path(path, with_names)
        program, debug_info, _ = emit_parts(module, bool(with_names))
        kernels = kernels_of(module)
        folder = kernels_folder.beside(path) if kernels else None
        require_apart([path, debug, folder], [*model_files(module), *xdsl_opt.named_files()])
        with kernels_folder.saved_with(kernels, folder) if kernels and folder else nullcontext():
            save_program(path, program, debug_info if debug else None, None)
