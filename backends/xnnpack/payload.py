"""The XN01 payload of one subgraph.

A constant lies in one of three places, by what the runtime does once it has built the subgraph:

- What XNNPACK packs is named data, which the runtime then frees.
- Any other large constant belongs to the program, and arrives as an argument of the call.
- The rest follows the graph in the payload. The payload is part of the program's flatbuffer, which is never freed.

On a CPU without f16 arithmetic, XNNPACK widens each f16 constant as it loads, and tells the weights cache so through a
function that ExecuTorch leaves unset. A call without named data gets no cache, so such a call has none.
"""

import struct
from functools import partial

from xdsl.ir import Operation

from ...dialects import xnnpack
from ...dialects.constants.blob import Blob
from ...dialects.dtypes import BF16, F16, F32, I32
from ...dialects.prim.constant import blob_of
from ...dialects.regions import yielded
from ...dialects.sizes import largest
from ...dialects.types import Value, dtype, shape
from ...dialects.xnnpack.subgraph import FOR_PLAIN_NEON, has_half_constant
from ...emitter.segments import aligned, padded
from ...targets.backends import NamedData
from ...targets.formats import XN01
from ...targets.formats.tables import BYTES_ALIGNMENT, Table, serialize
from .encodings import Encoding, encoding, stored_form, weight_encoding
from .node_tables import NO_VALUE, node_table

_DATATYPES = {F32: 1, F16: 2, I32: 12, BF16: 14}
_INPUT, _OUTPUT = 1, 2
_HEADER = struct.Struct("<4x4sHIIIQ2x")


def payload(subgraph: xnnpack.Subgraph, data: NamedData) -> bytes:
    arguments = subgraph.arguments
    constants = _Constants(None if _must_avoid_cache(subgraph) else data)
    values, outputs = _Values(constants), yielded(subgraph.body)
    for value in arguments:
        values.define_external(value, _INPUT)
    for value in outputs:
        values.define_external(value, _OUTPUT)
    nodes = [node_table(node, handle, partial(values.id, node)) for handle, node in enumerate(subgraph.nodes)]
    externals = len(arguments) + len(outputs)
    graph = XN01.XNNGraph(
        version="0",
        xnodes=nodes,
        xvalues=values.tables,
        num_externs=externals,
        input_ids=range(len(arguments)),
        output_ids=range(len(arguments), externals),
        constant_data=constants.entries,
    )
    body = serialize(graph, b"XN01")
    body = body.ljust(aligned(len(body), BYTES_ALIGNMENT), b"\0")
    header = _HEADER.pack(b"XH00", 30, _HEADER.size, len(body), _HEADER.size + len(body), len(constants.inline))
    return header + body + constants.inline


def _must_avoid_cache(subgraph: xnnpack.Subgraph) -> bool:
    """On x86 XNNPACK has no f16 convolution but the depthwise one, so it widens those filters there too."""
    if any(
        isinstance(node, xnnpack.Conv2d | xnnpack.ConvTranspose2d) and has_half_constant(node)
        for node in subgraph.nodes
    ):
        return True
    method: Operation | None = subgraph
    while method is not None and FOR_PLAIN_NEON not in method.attributes:
        method = method.parent_op()
    return method is not None and any(map(has_half_constant, subgraph.nodes))


class _Constants:
    """The payload's table of constant data. Each method gives an index into it; 0 stands for no data."""

    def __init__(self, data: NamedData | None):
        self.entries, self.inline = [XN01.ConstantDataOffset()], bytearray()
        self._data = data
        self._indices: dict[str | bytes, int] = {}

    def named(self, blob: Blob, packing: tuple[object, ...] = ()) -> int:
        if self._data is None:
            return self.inlined(blob)
        name = self._data.add_named(blob, packing)
        if name not in self._indices:
            self._add(name, XN01.ConstantDataOffset(size=blob.nbytes, named_key=name))
        return self._indices[name]

    def inlined(self, blob: Blob) -> int:
        data = blob.raw().tobytes()
        if data not in self._indices:
            self._add(data, XN01.ConstantDataOffset(offset=len(self.inline), size=len(data)))
            self.inline += data.ljust(padded(len(data), BYTES_ALIGNMENT), b"\0")
        return self._indices[data]

    def _add(self, key: str | bytes, entry: Table) -> None:
        self._indices[key] = len(self.entries)
        self.entries.append(entry)


class _Values:
    """The payload's table of values. The externals come first, so that their ids are their places in the call."""

    def __init__(self, constants: _Constants):
        self.tables: list[Table] = []
        self._constants = constants
        self._shared: dict[Value, int] = {}

    def define_external(self, value: Value, flags: int) -> None:
        self._shared[value] = self._define(value, external=len(self.tables), flags=flags)

    def id(self, node: xnnpack.Node, value: Value | None, position: int | None = None) -> int:
        """The id of the node's operand at a position, or of its result.

        A constant in the payload gets a new id at each use: the runtime frees a filter by its id, and XNNPACK may
        reshape a constant in place or drop a scalar that it has fused.
        """
        if value is None:
            return NO_VALUE
        blob = blob_of(value)
        if blob and position is not None and node.packs(position):
            return self._define_packed(value, blob, node, node.packing() if position == 1 else ())
        if blob and value not in self._shared:
            return self._define(value, data=self._constants.inlined(blob))
        if value not in self._shared:
            self._shared[value] = self._define(value)
        return self._shared[value]

    def _define_packed(self, value: Value, blob: Blob, node: xnnpack.Node, packing: tuple[object, ...]) -> int:
        quantized = weight_encoding(value, node, self._constants.named)
        data = self._constants.named(stored_form(value, blob), packing)
        return self._define(value, quantized, data=data)

    def _define(
        self, value: Value, quantized: Encoding | None = None, data: int = 0, external: int = NO_VALUE, flags: int = 0
    ) -> int:
        id, dims = len(self.tables), [largest(dim) for dim in shape(value)]
        quantized = quantized or encoding(value)
        tensor = XN01.XNNTensorValue(
            datatype=quantized.datatype if quantized else _DATATYPES[dtype(value)],
            num_dims=len(dims),
            dims=dims,
            constant_buffer_idx=data,
            external_id=external,
            flags=flags,
            id_out=id,
        )
        if quantized:
            tensor = XN01.XNNQuantizedTensorValue(tensor_value=tensor, quant_params=quantized.parameters)
        self.tables.append(XN01.XValue(xvalue_union=tensor))
        return id
