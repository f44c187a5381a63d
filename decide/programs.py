"""What it takes to run a compiled module: its file, and the library of its kernels if they are generated."""

from __future__ import annotations

from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp

from ..dialects import gen
from ..emitter import emit
from ..ir.settings import options_of
from ..runtime.runnable import Runnable
from ..targets.options import Options
from ..targets.vector_units import units_for, units_of_host

if TYPE_CHECKING:
    from ..backends.generated.library import Kernels


def kernels_of(module: ModuleOp) -> Kernels | None:
    if options_of(module).kernels != "generated":
        return None
    from ..backends.generated.library import Kernels

    return Kernels.of(module)


def runnable(module: ModuleOp, buffer: bytes | None = None) -> Runnable:
    """For a partitioned module, and its file if that is at hand. Only a file that calls the library has it built."""
    kernels = kernels_of(module) if has_loops(module) else None
    return Runnable(emit(module) if buffer is None else buffer, kernels.built() if kernels else None)


def has_loops(module: ModuleOp) -> bool:
    """Whether it calls kernels that are lowered to loops, which the interpreter runs only very slowly."""
    return any(isinstance(op, gen.Library) and op.functions for op in module.ops)


def require_compiler(options: Options) -> None:
    """Raises CompileError if these options call for a C compiler, and there is none."""
    if options.kernels == "generated":
        from ..backends.generated.toolchain import Toolchain
        from ..backends.generated.units import UNITS

        Toolchain.find(UNITS[units_for(options.target)[0].name].architecture)


def runs_here(options: Options) -> bool:
    """A file for the stock kernels runs anywhere, whatever its target."""
    return options.kernels == "stock" or units_for(options.target)[0] in units_of_host()
