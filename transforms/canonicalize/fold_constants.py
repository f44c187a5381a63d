"""Computing at compile time what depends on constants alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.errors import CompileError, Declined
from ...dialects import aten, traits
from ...dialects.aten import AtenOp
from ...dialects.constants.blob import Array, Blob
from ...dialects.dtypes import F16, F32, HALVES
from ...dialects.prim.constant import blob_of
from ...dialects.sizes import is_static, static
from ...dialects.types import Value, axis, dtype, is_encoded, is_tensor, members, nbytes, rank, shape
from ...ir.locations import Origin
from ..analysis.axes import window
from ..analysis.weights import computes_in_half
from ..rewrite import PatternPass, Patterns, Rewriter, matched, per_sweep, require

patterns = Patterns()

MAX_FOLDED_BYTES = 16 << 20
"""A result larger than this is computed at run time, unless its sources are about as large."""
MAX_EVALUATED_BYTES = 256 << 20
"""Past this, such a result is not even computed on the way to a smaller one."""
_SMALL_BYTES = 4 << 10
_BROADCAST_BYTES = 256 << 10
_CHEAP_AT_RUN_TIME = (
    *("add", "sub", "mul", "div", "neg", "abs", "exp", "sin", "cos", "relu", "sigmoid", "tanh"),
    *("unsqueeze", "cat", "repeat", "matmul", "constant_pad_nd"),
)
_MOVES = (aten.View, aten.Reshape, aten.Permute, aten.T, aten.TransposeInt, aten.SliceTensor, aten.Alias, aten.Clone)
_BY_NUMPY: dict[type[AtenOp], np.ufunc] = {
    aten.AddTensor: np.add,
    aten.SubTensor: np.subtract,
    aten.MulTensor: np.multiply,
    aten.DivTensor: np.divide,
    aten.Neg: np.negative,
    aten.Sqrt: np.sqrt,
}
"""IEEE 754 fixes these to the bit, so they need no torch."""


@dataclass(frozen=True)
class _Known:
    """Data that is known at compile time, and the bytes that the file needs to produce it at run time."""

    blob: Blob
    stored_bytes: int


@patterns.on(*(op for op in aten.OPS.values() if op.pure and op.returns[0].startswith("tensor")))
def fold(op: AtenOp, b: Rewriter) -> Value | list[Value]:
    """An op whose result would swell the file stays, but its data is remembered, in case a user shrinks it again."""
    sources = [matched(_known(b, operand)) for operand in op.operands]
    matched(all(is_static(shape(each)) for each in members(op.result.type)))
    stored, size = sum(source.stored_bytes for source in sources), sum(map(nbytes, members(op.result.type)))
    blobs = [source.blob for source in sources]
    swells = size > max(_SMALL_BYTES, stored * 3 // 2)
    require(not swells or size <= MAX_EVALUATED_BYTES, "the constant result would be too large")
    if not is_tensor(op.result):
        require(not swells or size <= MAX_FOLDED_BYTES, "the constant result would be too large")
        return [b.constant(Blob.of(each)) for each in _evaluate(op)(*(blob.dense() for blob in blobs))]
    result = _moved(op, blobs) or Blob.compute(static(shape(op.result)), dtype(op.result), _evaluate(op), *blobs)
    if not swells and not (_widens_weight(op) and dtype(op.input) is F16 and computes_in_half(op, b.options)):
        return b.constant(result)
    if _stays(op, size):
        _unfolded(b)[op.result] = _Known(result, stored)
        raise Declined
    return b.expand(b.constant(Blob.of(without_repeats(result.array()))), result.shape)


@per_sweep
def _unfolded(b: Rewriter) -> dict[Value, _Known]:
    return {}


def _known(b: Rewriter, value: Value) -> _Known | None:
    blob = blob_of(value)
    return _unfolded(b).get(value) if blob is None or is_encoded(value) else _Known(blob, blob.nbytes)


def _widens_weight(op: AtenOp) -> bool:
    return isinstance(op, aten._ToCopy) and dtype(op.input) in HALVES and rank(op.input) > 1


def _stays(op: AtenOp, size: int) -> bool:
    if isinstance(op, aten.Expand | aten.Full) or size > MAX_FOLDED_BYTES or _widens_weight(op):
        return True
    if isinstance(op, _MOVES):
        return isinstance(op.input.owner, aten._ToCopy) or size > _BROADCAST_BYTES
    cheap = op.family in _CHEAP_AT_RUN_TIME and "rounding_mode" not in op.parameters
    return size > _BROADCAST_BYTES and cheap and dtype(op.result) is F32


def without_repeats(array: Array) -> Array:
    """The smallest array that broadcasts to the same bits."""
    for dim in range(array.ndim):
        first = array.take([0], dim)
        if np.broadcast_to(first, array.shape).tobytes() == array.tobytes():
            array = first
    return array


def _moved(op: AtenOp, blobs: list[Blob]) -> Blob | None:
    """Plain movement needs no torch, which keeps passes on hand-written IR quick."""
    if op.has_trait(traits.Reshape) or isinstance(op, aten.Alias | aten.Clone):
        return blobs[0].reshape(static(shape(op.result)))
    if isinstance(op, aten.Permute):
        return blobs[0].permute([axis(dim, rank(op.input)) for dim in op.dims])
    if isinstance(op, aten.SliceTensor):
        dim, start, length, step = static(window(op))
        return blobs[0].slice(dim, start, start + length * step, step)
    return None


def _is_plain_f32(op: AtenOp) -> bool:
    return not op.properties and all(dtype(each) is F32 for each in (*op.operands, op.result))


def _evaluate(op: AtenOp) -> Callable[..., Any]:
    """A function from the operands' arrays to the result's. It may run after the op is gone."""
    if (function := _BY_NUMPY.get(type(op))) and _is_plain_f32(op):
        return np.errstate(all="ignore")(lambda *arrays: np.asarray(function(*arrays)))
    name, origin = op.name, Origin.of(op)
    slots = op.arguments([_Operand(i) for i in range(len(op.operands))])

    def run(*arrays: Array) -> Any:
        from ...ir import torch_bridge

        def fill(item: Any) -> Any:
            if isinstance(item, _Operand):
                return torch_bridge.to_tensor(arrays[item.index])
            return tuple(map(fill, item)) if isinstance(item, tuple) else item

        try:
            result = torch_bridge.call(name, {key: fill(value) for key, value in slots.items()})
        except (RuntimeError, IndexError) as error:
            raise CompileError(f"{name} at {origin} fails on its constant inputs: {error}") from error
        several = isinstance(result, list | tuple)
        return [torch_bridge.to_array(each) for each in result] if several else torch_bridge.to_array(result)

    return run


@dataclass(frozen=True)
class _Operand:
    index: int


class FoldConstants(PatternPass):
    """Replaces ops on constants by their results, unless a broadcast would swell the file."""

    name = "fold-constants"
    patterns = patterns
