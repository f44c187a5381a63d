"""The pass that stores a module's weights, so that its text is complete."""

from dataclasses import dataclass
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..dialects.prim.constant import blobs_in
from ..ir.constants import sidecar
from ..ir.locations import forget_folders


@dataclass(frozen=True)
class WriteSidecar(ModulePass):
    """Writes the weights that `folder` lacks to a sidecar there. `xdsl-opt -o` ends with it."""

    name = "write-sidecar"
    folder: str = "."

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        forget_folders(op)
        marker, folder = op.attributes.get(sidecar.ATTRIBUTE), Path(self.folder).resolve()
        if isinstance(marker, sidecar.SidecarAttr):  # any other module has its constants in the text
            if marker.data.folder is None or marker.data.folder.resolve() != folder:
                op.attributes[sidecar.ATTRIBUTE] = sidecar.SidecarAttr(sidecar.Home(marker.data.stem, folder))
                for blob in blobs_in(op):
                    blob.stored_as = None
            sidecar.spill(blobs_in(op), marker.data.stem, folder)
