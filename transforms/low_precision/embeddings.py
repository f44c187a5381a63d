"""A quantized table is looked up as it is stored, and only the rows that were asked for are dequantized."""

import numpy as np

from ...dialects.aten import AtenOp
from ...dialects.constants.blob import Blob
from ...dialects.dtypes import BF16, F32, HALVES, I8, U8
from ...dialects.types import Value, dtype, shape, tensor_type
from ...dialects.xnnpack.quantized import packed
from ..analysis.quantized_constants import QuantizedConstant, quantized_constant
from ..analysis.weights import is_exact_in_bf16
from ..canonicalize.qdq_arithmetic import dequantized
from ..rewrite import Patterns, Rewriter, matched, producer

patterns = Patterns()


@patterns.on("aten.embedding")
def look_up_then_dequantize(op: AtenOp, b: Rewriter) -> Value:
    """The table stays integer in the file, with two values a byte if they fit 4 bits."""
    cast = producer(op.weight, "aten._to_copy") if dtype(op.weight) in HALVES else None
    table: QuantizedConstant = matched(quantized_constant(cast.input if cast else op.weight))
    matched(table.values.size and table.scales.shape[0] in (1, table.values.shape[0]))

    def rows(blob: Blob) -> Value:
        type = tensor_type((*shape(op.indices), blob.shape[1]), blob.dtype)
        return b.cast(b.aten("embedding", type, b.constant(blob), op.indices), F32)

    def parameter(blob: Blob) -> Value | float:
        if blob.splat is not None:
            return float(blob.splat)
        return rows(_shortest(Blob.of(np.broadcast_to(blob.array(), (table.values.shape[0], blob.shape[1])))))

    values = table.values.array()
    if table.values.dtype is I8 and values.shape[1] % 2 == 0 and values.min() >= -8 and values.max() <= 7:
        # In XNNPACK's own packing, so that the file holds a table that a linear layer shares only once.
        pairs = b.unsqueeze(rows(Blob.of(packed(values), U8)), -1)
        high = b.unary("floor", b.mul(pairs, 1 / 16))
        integers = b.sub(b.reshape(b.cat([b.sub(pairs, b.mul(high, 16.0)), high], -1), shape(op.result)), 8.0)
    else:
        integers = rows(table.values)
    return b.cast(dequantized(b, integers, parameter(table.scales), parameter(table.zero_points)), dtype(op.result))


def _shortest(table: Blob) -> Blob:
    """A float table in bf16 where that is exact, and else in f32."""
    if not table.dtype.is_float:
        return table
    wide = table.array().astype(np.float32)
    return Blob.of(wide.astype(BF16.numpy) if is_exact_in_bf16(table) else wide)
