"""A linear layer whose weight is a multiple of Sylvester's Hadamard matrix, as n log n sums for a row.

Such layers turn the inputs of `int4-rotated` weights. In floats they would take a large share of the integers' time.
"""

from __future__ import annotations

import numpy as np
from xdsl.ir import Operation

from .....dialects import aten, gen
from .....dialects.dtypes import F32
from .....dialects.prim.constant import blob_of
from ...indices import largest
from ...kinds import Stage
from ...products import Product
from ...vectors import Vector
from ..expressions import Tensors
from ..memory import Buffer, vector_at

_SIZES = 16, 32, 64, 128
"""A row is whole vectors on every CPU, and fits its registers or nearly so."""


def is_hadamard(op: Operation, kernel: gen.Fused) -> bool:
    blob = blob_of(kernel.outside(op.weight)) if isinstance(op, aten.Linear) and op.bias is None else None
    if blob is None or blob.dtype is not F32 or blob.shape not in [(each, each) for each in _SIZES]:
        return False
    weight, places = blob.array(), np.arange(blob.shape[0])
    is_negative = np.bitwise_count(places[:, None] & places) % 2
    return bool((weight == np.where(is_negative, -weight[0, 0], weight[0, 0])).all())


def whole(t: Tensors, stage: Stage, into: Buffer) -> None:
    """This worker's share. The factor comes first, so that sums overflow no sooner than the product's do."""
    code, p = t.code, Product.of(stage.root)
    factor = t.weights[p.op].load(code, 0, 0, 0)
    columns = [vector_at(code, start, code.lanes) for start in range(0, largest(p.columns), code.lanes)]
    for row in code.loop("row", *code.share(p.rows), p.rows):
        row_of_x = [t.read(p.op.input, p.left(0, row, (column,)), lanes) for column, lanes in columns]
        totals = _between_vectors([_between_lanes(each * factor, code.lanes) for each in row_of_x])
        for (column, lanes), total in zip(columns, totals):
            t.finish(stage, into, p.result(0, row, column), lanes, total)


def _between_lanes(x: Vector, count: int) -> Vector:
    """At each distance, the lower lane of a pair gets their sum and the upper one their difference."""
    for distance in (1 << power for power in range(count.bit_length() - 1)):
        signs = x.like(1).shuffle(x.like(-1), [lane + count * bool(lane & distance) for lane in range(count)])
        x = x.fma(signs, x.shuffle(x, [lane ^ distance for lane in range(count)]))
    return x


def _between_vectors(vectors: list[Vector]) -> list[Vector]:
    if not (half := len(vectors) // 2):
        return vectors
    pairs = [*zip(_between_vectors(vectors[:half]), _between_vectors(vectors[half:]))]
    return [*(a + b for a, b in pairs), *(a - b for a, b in pairs)]
