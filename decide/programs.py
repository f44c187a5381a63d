"""What it takes to run a compiled module: its file, and the library of its kernels if they are generated."""

from __future__ import annotations

from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp

from ..ir.settings import options_of

if TYPE_CHECKING:
    from ..backends.generated.library import Kernels


def kernels_of(module: ModuleOp) -> Kernels | None:
    if options_of(module).kernels != "generated":
        return None
    from ..backends.generated.library import Kernels

    return Kernels.of(module)
