"""Attention, and the masks around a softmax."""

import math

from xdsl.dialects.builtin import UnitAttr

from ...dialects.aten import AtenOp
from ...dialects.dtypes import BOOL, F32
from ...dialects.prim.checks import HIDES_NAN, OF_ATTENTION
from ...dialects.prim.constant import number_of
from ...dialects.sizes import Sym
from ...dialects.types import Value, axis, dtype, rank, shape
from ...ir.builder import Builder
from ..rewrite import TRAINING, Patterns, Rewriter, matched, producer, require
from .products import grouped_matmul, ungrouped

patterns = Patterns()

_HUGE = 3e38


@patterns.on("aten.scaled_dot_product_attention")
def attention(op: AtenOp, b: Rewriter) -> Value:
    """softmax(q · kᵀ · scale + mask) · v. Layers that share a mask share its additive form, as equal ops merge."""
    require(op.dropout_p == 0, TRAINING)
    query, key, value, mask = op.query, ungrouped(b, op.key), ungrouped(b, op.value), op.attn_mask
    width, scale = shape(query)[-1], op.argument("scale")
    if scale is None:
        scale = b.unary("rsqrt", b.tensor(width, dtype(query))) if isinstance(width, Sym) else 1 / math.sqrt(width)
    scores = grouped_matmul(b, b.scale(query, scale), b.move_axis(key, -1, -2))
    alive = None
    if op.is_causal:  # every row keeps its first key
        rows, columns = b.unsqueeze(b.arange(shape(scores)[-2]), 1), b.arange(shape(scores)[-1])
        scores = b.add(scores, b.where(b.compare("le", columns, rows), 0.0, -math.inf, dtype(scores)))
        if rank(query) == 4 and shape(value)[-1] == width:  # torch then has a kernel of its own
            b.created[-1].attributes[HIDES_NAN] = UnitAttr()
    if mask is not None:
        additive, alive = _additive(b, mask, scores)
        scores = b.add(scores, additive)
    result = grouped_matmul(b, _softmax_of_scores(b, scores, -1), value)
    return b.expand(b.affine(result, alive, None), shape(op.result))


def _softmax_of_scores(b: Builder, scores: Value, dim: int) -> Value:
    result = b.softmax(scores, dim)
    b.created[-1].attributes[OF_ATTENTION] = UnitAttr()
    return result


def _additive(b: Rewriter, mask: Value, scores: Value) -> tuple[Value, Value]:
    """The mask to add, and a factor that is 0 for the rows that it hides wholly and 1 for the others.

    torch gives zeros for such a row, where softmax would give NaN, so the returned mask leaves them unmasked.
    """
    expand = producer(mask, "aten.expand")
    mask, element = expand.input if expand else mask, dtype(scores)
    mask = b.with_rank(mask, max(rank(mask), 1))
    if dtype(mask) is BOOL:
        alive = b.reduce("any.dims", mask, [-1], keepdim=True)
        shown = b.binary("logical_or", mask, b.unary("logical_not", alive))
        return b.where(shown, 0.0, -math.inf, element), b.cast(alive, element)
    return _without_dead_rows(b, b.cast(mask, element), -1)


def _without_dead_rows(b: Builder, x: Value, dim: int) -> tuple[Value, Value]:
    """x with zeros in the rows that are all -inf, and the factor that marks those rows."""
    if dtype(x) is not F32:
        alive = b.reduce("any.dims", b.compare("ne", x, -math.inf), [dim], keepdim=True)
        return b.where(alive, x, 0.0, dtype(x)), b.cast(alive, dtype(x))
    # XNNPACK cannot compare. A quarter of any finite number, plus 1e38, is above 1; -inf stays below 0.
    finite = b.clamp(b.add(b.mul(x, 0.25), 1e38), 0, 1)
    alive = b.clamp(b.sum(finite, [dim], keepdim=True), 0, 1)
    floor = b.mul(b.mul(alive, -_HUGE), 2.0)  # overflows to -inf in the rows that stay
    return b.maximum(floor, x), alive


@patterns.on("aten._safe_softmax")
def safe_softmax(op: AtenOp, b: Rewriter) -> Value:
    return _safe_softmax(b, b.cast(op.input, dtype(op.result)), op.dim)


def _is_product(x: Value) -> bool:
    view = producer(x, "aten.view")
    return bool(producer(view.input if view else x, "aten.matmul"))


def _safe_softmax(b: Rewriter, x: Value, dim: int) -> Value:
    """The guards keep products finite, so only a mask that is added to one can hide a whole row."""
    masked = producer(x, "aten.add.Tensor")
    if _is_product(x):
        return _softmax_of_scores(b, x, dim)
    if masked and _is_product(masked.input) and axis(dim, rank(x)) == rank(x) - 1:
        additive, alive = _additive(b, masked.other, x)
        return b.mul(_softmax_of_scores(b, b.add(masked.input, additive), -1), alive)
    return softmax_with_zeros_for_hidden_rows(b, x, dim)


def softmax_with_zeros_for_hidden_rows(b: Builder, x: Value, dim: int) -> Value:
    scores, alive = _without_dead_rows(b, x, dim)
    return b.mul(_softmax_of_scores(b, scores, dim), alive)


@patterns.on("aten.where.self")
def recognise_safe_softmax(op: AtenOp, b: Rewriter) -> Value:
    """where(not any(not (x == -inf)), 0, softmax(x)), which is what run_decompositions makes of attention."""
    softmax = matched(producer(op.other, "aten._softmax"))
    some = matched(producer(matched(producer(op.condition, "aten.logical_not")).input, "aten.any.dim"))
    test = matched(producer(matched(producer(some.input, "aten.logical_not")).input, "aten.eq.Scalar"))
    x = softmax.input
    matched(test.input is x and test.other == -math.inf and number_of(op.self) == 0 and some.keepdim)
    matched(axis(some.dim, rank(x)) == axis(softmax.dim, rank(x)) and dtype(x) is F32)
    return _safe_softmax(b, x, softmax.dim)
