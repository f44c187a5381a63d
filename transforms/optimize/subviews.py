"""Slices of an input or of state that are one run of memory, and so need no copy."""

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block

from ...dialects import prim
from ...dialects.aten import AtenOp
from ...dialects.shapes import replaced
from ...dialects.sizes import Shape, is_static, largest, product, static
from ...dialects.types import Value, dtype, is_encoded, nbytes, rank, shape, with_shape
from ..analysis.axes import order, window
from ..rewrite import Patterns, Rewriter, matched, producer

patterns = Patterns()

_LEAST_BYTES = 256 << 10
"""A smaller slice of fixed size is a quick copy, which later passes know how to merge with its neighbours."""


def _is_stored(x: Value) -> bool:
    """Whether it lies in planned memory in any case. A view of any other value would cut a delegate call."""
    while step := producer(x, "aten.index_put", "aten.view", "prim.subview"):
        x = step.input
    is_input = isinstance(x.owner, Block) and isinstance(x.owner.parent_op(), FuncOp)
    return is_input or isinstance(x.owner, prim.ReadState)


def _subview(b: Rewriter, x: Value, dim: int, start: int, dims: Shape) -> Value:
    offset = start * product(static(shape(x)[dim + 1 :]))
    return b.create(prim.Subview, [with_shape(x, dims)], x, offset, dims).result


def filled_part(x: Value) -> Value | None:
    """The cache [heads, rows, width] of which x is the first rows, whose number varies. They may have been widened."""
    cast = producer(x, "aten._to_copy")
    cut = producer(cast.input if cast else x, "aten.slice.Tensor")
    if not cut or rank(x) < 3 or not is_static(shape(cut.input)) or not _is_stored(cut.input):
        return None
    dim, start, length, step = window(cut)
    varies = not isinstance(length, int) and largest(length) <= shape(cut.input)[dim]
    return cut.input if varies and (dim, start, step) == (rank(x) - 2, 0, 1) and product(shape(x)[:-3]) == 1 else None


@patterns.on("aten.slice.Tensor")
def run_of_memory_as_subview(op: AtenOp, b: Rewriter) -> Value:
    x, (dim, start, length, step) = op.input, window(op)
    matched(is_static([*shape(x), start]) and not is_encoded(x) and _is_stored(x))
    matched(step == 1 and product(shape(x)[:dim]) == 1 and start + largest(length) <= shape(x)[dim])
    matched(not isinstance(length, int) or nbytes(op.result) >= _LEAST_BYTES)
    return _subview(b, x, dim, int(start), shape(op.result))


@patterns.on("aten.slice.Tensor")
def head_of_filled_part_as_subview(op: AtenOp, b: Rewriter) -> Value:
    """`cache[:, :filled][head]`, which may be transposed, as keys are."""
    heads, (dim, start, length, _) = rank(op.input) - 3, window(op)
    swap = producer(op.input, "aten.permute")
    matched(not swap or order(swap) == (*range(heads + 1), heads + 2, heads + 1))
    part = swap.input if swap else op.input
    cache = matched(filled_part(part))
    matched(dim == heads and length == 1 and isinstance(start, int))
    rows = b.cast(_subview(b, cache, heads, int(start), replaced(shape(part), heads, 1)), dtype(part))
    return b.permute(rows, order(swap)) if swap else rows
