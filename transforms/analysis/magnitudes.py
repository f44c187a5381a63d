"""Which values of half-lowered IR hold ordinary numbers, as the guards ensure for the results of layers."""

import numpy as np

from ...dialects import aten, prim, traits, xnnpack
from ...dialects.prim.constant import blob_of, number_of
from ...dialects.types import Value, dtype, is_encoded, is_tensor
from ..rewrite import Rewriter, adds_epsilon, per_sweep, producer

_HUGE = 1e6
_PRODUCTS = (xnnpack.Weighted, xnnpack.BatchMatrixMultiply, aten.Linear, aten.Matmul, prim.Dequantize)
_ROOTS = ("xnnpack.sqrt", "xnnpack.rsqrt", "aten.sqrt", "aten.rsqrt")
_UNBOUNDED = (xnnpack.Exp, xnnpack.Log, xnnpack.Sqrt, xnnpack.Rsqrt, xnnpack.Divide)


@per_sweep
def _verdicts(b: Rewriter) -> dict[Value, bool]:
    return {}


def is_ordinary(b: Rewriter, value: Value) -> bool:
    """An input of the model is not, nor a quotient, a logarithm or whatever else can leave the ordinary numbers."""
    verdicts, pending = _verdicts(b), [value]
    while pending:
        sources = _sources(pending[-1]) if pending[-1] not in verdicts else verdicts[pending[-1]]
        if isinstance(sources, bool):
            verdicts[pending.pop()] = sources
        elif unknown := [each for each in sources if each not in verdicts]:
            pending += unknown
        else:
            verdicts[pending.pop()] = all(verdicts[each] for each in sources)
    return verdicts[value]


def _is_uniform(x: Value) -> bool:
    return number_of(x) is not None or bool(producer(x, "aten.expand"))


def _sources(value: Value) -> bool | list[Value]:
    """The verdict, or the values that must be ordinary for this one to be."""
    op = value.owner
    if is_encoded(value):
        return True
    if isinstance(op, _PRODUCTS):  # a mask may have been folded into its weights or its bias
        is_sum = isinstance(op, xnnpack.Node) and any(map(_is_uniform, op.operands[:2]))  # no guard stands before one
        return [each for each in op.operands if (is_sum or blob_of(each)) and dtype(each).is_float]
    if blob := blob_of(value):
        array = blob.array().astype(np.float32, copy=False)
        return bool(array.min(initial=0) > -_HUGE and array.max(initial=0) < _HUGE)
    if root := producer(value, *_ROOTS):
        return adds_epsilon(root.input) and [root.input]
    if isinstance(op, xnnpack.Divide):
        is_safe = producer(op.other, *_ROOTS) or (
            (blob := blob_of(op.other)) and np.abs(blob.array()).min() > 1 / _HUGE
        )
        return bool(is_safe) and list(op.operands)
    if isinstance(op, xnnpack.Node):
        is_huge = isinstance(op, xnnpack.Pad) and not abs(op.value) < _HUGE
        return not (is_huge or isinstance(op, _UNBOUNDED)) and list(filter(is_tensor, op.operands))
    if isinstance(op, aten.Embedding | aten.IndexSelect) or (
        isinstance(op, aten.AtenOp) and op.has_trait(traits.Selects)
    ):
        return [op.input]
    return isinstance(op, aten._ToCopy) and not dtype(op.input).is_float
