"""The XN01 payload of one subgraph."""

from __future__ import annotations

import struct

from ..dialects import xnnpack
from ..dialects.blob import Blob
from ..dialects.constant import blob_of
from ..dialects.dtypes import BF16, F16, F32, I32
from ..dialects.regions import yielded
from ..dialects.sizes import largest
from ..dialects.types import Value, dtype, shape
from .segments import Segments, Span
from .tables import ABSENT, Table, serialize, union
from .xn01_nodes import NO_VALUE, node_table
from .xn01_quantized import encoding

_DATATYPES = {F32: 1, F16: 2, I32: 12, BF16: 14}
_INPUT, _OUTPUT = 1, 2
_HEADER = struct.Struct("<4x4sHIIIQ2x")


class Payload:
    """Constants go by name, never by offset: the runtime frees the payload while XNNPACK still reads them."""

    def __init__(self, subgraph: xnnpack.Subgraph, segments: Segments):
        self.segments = segments
        self.constants: dict[Span, int] = {}
        self._values: list[Table] = []
        self._ids: dict[object, int] = {}
        inputs, outputs = subgraph.inputs, yielded(subgraph.body)
        for index, value in enumerate((*inputs, *outputs)):
            self._define(value, value, index, _INPUT if index < len(inputs) else _OUTPUT)
        nodes = [node_table(node, i, lambda v, node=node: self._id(v, node)) for i, node in enumerate(subgraph.nodes)]
        entries = [Table(("Q", 0), ("Q", span.size), ("", span.key)) for span in self.constants]
        count = len(inputs) + len(outputs)
        graph = Table(
            ("", "0"),
            ("", nodes),
            ("", self._values),
            ("I", count),
            ("[I]", range(len(inputs))),
            ("[I]", range(len(inputs), count)),
            ABSENT,
            ABSENT,
            ("", [Table(), *entries]),
        )
        body = serialize(graph, b"XN01")
        body += bytes(-len(body) % 16)
        self.data = _HEADER.pack(b"XH00", 30, _HEADER.size, len(body), _HEADER.size + len(body), 0) + body

    def constant(self, blob: Blob) -> int:
        """The index of a blob among the payload's constants."""
        return self.constants.setdefault(self.segments.add_blob(blob), len(self.constants) + 1)

    def _id(self, value: Value | None, user: xnnpack.Node) -> int:
        if value is None:
            return NO_VALUE
        # The runtime frees a filter or bias by its id, and XNNPACK may reshape a constant in place or drop a scalar
        # that it has fused. Such a user gets an id of its own. The others share one, as a loader may copy for each id.
        blob = blob_of(value)
        alone = blob and (blob.size == 1 or not isinstance(user, xnnpack.Binary | xnnpack.BatchMatrixMultiply))
        key = (value, user) if alone else value
        return self._ids[key] if key in self._ids else self._define(key, value, NO_VALUE, 0, user)

    def _define(self, key: object, value: Value, external_id: int, flags: int, user: xnnpack.Node | None = None) -> int:
        id = self._ids[key] = len(self._values)
        blob, dims = blob_of(value), [largest(dim) for dim in shape(value)]
        quantized = encoding(value, user, self.constant)
        if quantized:
            blob = quantized.data
        tensor = Table(
            ("h", quantized.datatype if quantized else _DATATYPES[dtype(value)]),
            ("I", len(dims)),
            ("[I]", dims),
            ("I", self.constant(blob) if blob else 0),
            ("I", external_id),
            ("I", flags),
            ("I", id),
        )
        self._values.append(
            Table(*(union(2, Table(("", tensor), *quantized.parameters)) if quantized else union(1, tensor)))
        )
        return id
