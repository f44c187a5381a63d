"""The packed weights of a module's kernels. Each is packed once, and a lookup in the same table reads that copy."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from xdsl.ir import Operation

from ....base.errors import CompileError
from ....dialects import aten, gen
from ....dialects.constants.blob import Blob
from ....dialects.prim.constant import blob_of
from ....dialects.types import Value
from ....ir.locations import Origin
from ....targets.vector_units import VectorUnit
from ..kinds import INTEGER_LAYERS
from ..quantized.packing import IntegerPacking
from ..schedule import Schedule
from ..weights import Packing, as_stored, uses_as_stored


class Layer(NamedTuple):
    packing: Packing | IntegerPacking
    blobs: list[Blob]


class PackedWeights:
    def __init__(self, kernels: Sequence[gen.Fused], unit: VectorUnit):
        self._unit = unit
        self._layers: dict[Hashable, Layer] = {}
        self._matrices = {
            _weights_of(kernel, op)[0]: self.layer(kernel, op)
            for kernel in kernels
            for op in kernel.ops
            if isinstance(op, aten.Linear) or (isinstance(op, gen.IntegerLinear) and op.bits > 4)
        }

    def layer(self, kernel: gen.Fused, op: Operation) -> Layer:
        panel, blobs = Schedule.of(op, self._unit).panel, _weights_of(kernel, op)
        packing = IntegerPacking.of(op, panel, blobs[1]) if isinstance(op, INTEGER_LAYERS) else Packing.of(op, panel)
        if (key := (packing, *blobs)) not in self._layers:
            self._layers[key] = Layer(packing, packing.pack(*blobs))
        return self._layers[key]

    def layer_with_table(self, kernel: gen.Fused, x: Value) -> Layer | None:
        """A row is gathered from the panels one element at a time, which only a large table is worth."""
        is_table = all(isinstance(use.operation, aten.Embedding) and use.index == 0 for use in uses_as_stored(x))
        table = blob_of(kernel.outside(x)) if is_table else None
        layer = self._matrices.get(table) if table else None
        return layer if layer and layer.packing.is_large else None


def _weights_of(kernel: gen.Fused, op: Operation) -> list[Blob]:
    blobs = [blob for each in op.operands[1:] if (blob := blob_of(kernel.outside(as_stored(each))))]
    if len(blobs) < len(op.operands[1:]):
        raise CompileError(f"the weights of {op.name} at {Origin.of(op)} must be constants, to be packed")
    return blobs
