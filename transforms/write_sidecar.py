"""The pass that stores a module's weights, so that its text is complete."""

from dataclasses import dataclass
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..dialects.prim.constant import store_weights
from ..dialects.prim.records import SAMPLES, SamplesAttr
from ..ir.locations import forget_folders


@dataclass(frozen=True)
class WriteSidecar(ModulePass):
    """Writes the weights that `folder` lacks to a sidecar there. `xdsl-opt -o` needs no such pass."""

    name = "write-sidecar"
    folder: str = "."

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        forget_folders(op)
        store_weights(op, folder := Path(self.folder).resolve())
        if isinstance(samples := op.attributes.get(SAMPLES), SamplesAttr):
            op.attributes[SAMPLES] = SamplesAttr(samples.data.stored_in(folder))
