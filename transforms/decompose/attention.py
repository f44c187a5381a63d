"""Attention, and the masks around a softmax."""

import math

from xdsl.ir import Operation

from ...dialects import shapes
from ...dialects.aten import AtenOp
from ...dialects.dtypes import BOOL, F32
from ...dialects.prim.constant import number_of
from ...dialects.types import Value, axis, dtype, rank, shape
from ...ir.sizes import Sym
from ..rewrite import TRAINING, Patterns, Rewriter, matched, producer, require, require_f32, require_inexact, users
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
    if mask is not None:
        additive, alive = _additive(b, mask, scores)
        scores = b.add(scores, additive)
    result = grouped_matmul(b, b.softmax(scores), value)
    return b.expand(b.affine(result, alive, None), shape(op.result))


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


def _without_dead_rows(b: Rewriter, x: Value, dim: int) -> tuple[Value, Value]:
    """x with zeros in the rows that are all -inf, and the factor that marks those rows."""
    if dtype(x) is not F32 or b.options.exact_nonfinite:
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
    """Products are taken to be finite, so only a mask that is added to one can hide a whole row."""
    masked = producer(x, "aten.add.Tensor")
    if not b.options.exact_nonfinite and _is_product(x):
        return b.softmax(x, dim)
    if not b.options.exact_nonfinite and masked and _is_product(masked.input) and axis(dim, rank(x)) == rank(x) - 1:
        additive, alive = _additive(b, masked.other, x)
        return b.mul(b.softmax(b.add(masked.input, additive)), alive)
    scores, alive = _without_dead_rows(b, x, dim)
    return b.mul(b.softmax(scores, dim), alive)


@patterns.on("aten.where.self")
def recognise_safe_softmax(op: AtenOp, b: Rewriter) -> Value:
    """where(not any(not (x == -inf)), 0, softmax(x)), which is what run_decompositions makes of attention."""
    softmax = matched(producer(op.other, "aten._softmax"))
    some = matched(producer(matched(producer(op.condition, "aten.logical_not")).input, "aten.any.dim"))
    test = matched(producer(matched(producer(some.input, "aten.logical_not")).input, "aten.eq.Scalar"))
    x = softmax.input
    matched(test.input is x and test.other == -math.inf and number_of(op.self) == 0 and some.keepdim)
    matched(axis(some.dim, rank(x)) == axis(softmax.dim, rank(x)) and dtype(x) is F32)
    require_inexact(b)
    return _safe_softmax(b, x, softmax.dim)


@patterns.on("aten.where.self")
def mask_scores_by_bounds(op: AtenOp, b: Rewriter) -> Value:
    """masked_fill before a softmax, as min and max against bounds that depend on the mask alone.

    Only a NaN in a hidden score differs: it stays. Elsewhere `where` is how models remove NaNs, so it stays a kernel.
    """
    require_f32(op.result)
    require_inexact(b)
    matched(_feeds_softmax(op.result))
    fills = [number_of(op.self), number_of(op.other)]
    matched(fills.count(None) == 1)
    x, fill = (op.self, fills[1]) if fills[0] is None else (op.other, fills[0])
    matched(fill < 0 and shapes.broadcast(shape(op.condition), shape(x)) == shape(op.result))

    def bound(elsewhere: float) -> Value:
        return b.where(op.condition, *((elsewhere, fill) if x is op.self else (fill, elsewhere)), F32)

    lowered = b.minimum(bound(math.inf), x)
    return lowered if fill == -math.inf else b.maximum(bound(-math.inf), lowered)


def _feeds_softmax(scores: Value, steps: int = 4) -> bool:
    def passes_on(user: Operation) -> bool:
        family = getattr(user, "family", None)
        through = family in ("add", "mul", "div", "view", "reshape", "where", "masked_fill", "_to_copy")
        softmax = family in ("softmax", "log_softmax", "_softmax", "_log_softmax", "_safe_softmax")
        return softmax or (through and steps > 0 and _feeds_softmax(user.results[0], steps - 1))

    return all(map(passes_on, users(scores)))
