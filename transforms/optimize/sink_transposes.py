"""Moves permutes towards their users, where most meet their inverse and cancel."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.prim.constant import blob_of
from ...dialects.shapes import inverse, permuted
from ...dialects.types import Value, is_tensor, nbytes, numel, rank, shape, with_shape
from ...ir.sizes import Dim, Shape, Sym, largest
from ..canonicalize import qdq, simplify
from ..canonicalize.movement import order
from ..decompose.rearranging import padding_by_axis
from ..decompose.reductions import REDUCTIONS, reduced_axes
from ..rewrite.patterns import PatternPass, Patterns, Rewriter, matched, producer, sole_producer, users, with_operands

sinking = Patterns(qdq.sinking)
merging = Patterns()


def _permute_before(op: AtenOp) -> tuple[Value, tuple[int, ...]]:
    permute = matched(producer(op.input, "aten.permute"))
    return permute.input, order(permute)


def _is_free(x: Value, axes: tuple[int, ...]) -> bool:
    """Whether x can be had in the layout before the permutation `axes` without one more copy."""
    wanted = inverse(axes)
    dims = (1,) * (len(axes) - rank(x)) + shape(x)
    moved = [dim for dim in wanted if dims[dim] != 1]
    if blob_of(x) or moved == sorted(moved) or producer(x, "aten.permute"):
        return True
    return any(user.name == "aten.permute" and order(user) == wanted for user in users(x))


def _shared_layout(operands: list[Value], candidates: list[Value]) -> tuple[int, ...]:
    """The permutation of the largest permuted candidate, if following it moves no more data than it saves."""
    permutes = [each for each in candidates if producer(each, "aten.permute")]
    axes = order(max(matched(permutes), key=nbytes).owner)
    saved, added = sum(map(nbytes, permutes)), sum(nbytes(each) for each in operands if not _is_free(each, axes))
    # On a tie, only the layout of images is worth following: the next convolution will want it.
    matched(added < saved or (added == saved and axes == (0, 3, 1, 2)))
    return axes


def _unpermuted(b: Rewriter, x: Value, axes: tuple[int, ...]) -> Value:
    return x if not is_tensor(x) or numel(x) == 1 else b.permute(b.with_rank(x, len(axes)), inverse(axes))


def _require_first_move(b: Rewriter, op: AtenOp) -> None:
    """An op that was given a layout keeps it. Its other operands are now permuted, and would pull it back."""
    matched((_settled, op.result) not in b.memo)


def _settled(b: Rewriter, result: Value, axes: tuple[int, ...]) -> Value:
    b.memo[_settled, result] = True
    return b.permute(result, axes)


@sinking.on(*aten.tagged("pointwise"))
def through_pointwise(op: AtenOp, b: Rewriter) -> Value:
    """Runs an element-wise op in the layout of its largest permuted operand."""
    _require_first_move(b, op)
    tensors = [each for each in op.operands if is_tensor(each)]
    axes = _shared_layout(tensors, [each for each in tensors if shape(each) == shape(op.result)])
    type = with_shape(op.result, permuted(shape(op.result), inverse(axes)))
    return _settled(b, with_operands(b, op, type, [_unpermuted(b, each, axes) for each in op.operands]), axes)


@sinking.on("aten.cat")
def through_cat(op: AtenOp, b: Rewriter) -> Value:
    """Joins in the layout that most of the data already has."""
    _require_first_move(b, op)
    axes = _shared_layout(list(op.tensors), list(op.tensors))
    return _settled(b, b.cat([b.permute(each, inverse(axes)) for each in op.tensors], axes[op.dim]), axes)


@sinking.on("aten.slice.Tensor")
def through_slice(op: AtenOp, b: Rewriter) -> Value:
    x, axes = _permute_before(op)
    type = with_shape(x, permuted(shape(op.result), inverse(axes)))
    return b.permute(b.aten("slice.Tensor", type, **{**op.arguments(), "self": x, "dim": axes[op.dim]}), axes)


@sinking.on("aten.constant_pad_nd")
def through_pad(op: AtenOp, b: Rewriter) -> Value:
    x, axes = _permute_before(op)
    return b.permute(
        b.pad(x, {axes[dim]: pair for dim, pair in padding_by_axis(op.pad, rank(x)).items()}, op.value), axes
    )


@sinking.on("aten.expand")
def through_expand(op: AtenOp, b: Rewriter) -> Value:
    x, axes = _permute_before(op)
    matched(rank(x) == rank(op.result) and _feeds_image_op(op.result))
    return b.permute(b.expand(x, permuted(shape(op.result), inverse(axes))), axes)


def _feeds_image_op(x: Value, steps: int = 8) -> bool:
    """Whether a permute follows soon, which makes it worth transposing the larger tensor."""
    return any(
        user.name == "aten.permute" or (steps and isinstance(user, AtenOp) and _feeds_image_op(user.result, steps - 1))
        for user in users(x)[:2]
    )


@sinking.on(*REDUCTIONS)
def through_reduction(op: AtenOp, b: Rewriter) -> Value:
    x, axes = _permute_before(op)
    kept = b.reduce(op.short_name, x, [axes[dim] for dim in reduced_axes(op)], keepdim=True)
    return b.reshape(b.permute(kept, axes), shape(op.result))


@sinking.on("aten.linear")
def through_linear(op: AtenOp, b: Rewriter) -> Value:
    x, axes = _permute_before(op)
    matched(axes[-1] == len(axes) - 1 and shape(op.weight)[0] <= shape(op.weight)[1])
    return b.permute(b.linear(x, op.weight, op.bias), axes)


class Segment(NamedTuple):
    """Axes of a view's input that hold the same elements as some axes of its result."""

    sources: list[int]
    targets: list[int]


def segments(old: Shape, new: Shape) -> list[Segment]:
    """The finest such division. A new axis of size 1 joins the segment before it; a dropped one is in none."""
    found: list[Segment] = []
    i = j = 0
    while j < len(new):
        if new[j] == 1 and not (i < len(old) and old[i] == 1):
            if not found:
                found.append(Segment([], []))
            found[-1].targets.append(j)
            j += 1
        elif i < len(old) and old[i] == 1 and new[j] != 1:
            i += 1
        else:
            segment = Segment([], [])
            left: Dim = 1
            right: Dim = 1
            while not (segment.sources and segment.targets and left == right):
                if not segment.sources or (segment.targets and largest(left) < largest(right)):
                    matched(i < len(old))
                    segment.sources.append(i)
                    left, i = left * old[i], i + 1
                else:
                    matched(j < len(new))
                    segment.targets.append(j)
                    right, j = right * new[j], j + 1
            found.append(segment)
    return found


@sinking.on("aten.view")
def through_view(op: AtenOp, b: Rewriter) -> Value:
    """Keeps the segments in their order in memory. Only axes that a segment merges may have to move."""
    x, axes = _permute_before(op)
    parts = segments(shape(op.input), shape(op.result))
    parts.sort(key=lambda part: axes[part.sources[-1]] if part.sources else -1)
    sources = [axes[dim] for part in parts for dim in part.sources]
    targets = [dim for part in parts for dim in part.targets]
    moved = [dim for dim in sources if shape(x)[dim] != 1]
    if moved != sorted(moved):
        outer = [dim for dim in targets if shape(op.result)[dim] != 1]
        matched(outer != sorted(outer))
        x = b.permute(x, sources + [dim for dim in range(rank(x)) if dim not in sources])
    return b.permute(b.reshape(x, [shape(op.result)[dim] for dim in targets]), inverse(targets))


@merging.on("aten.permute")
def merge_permutes_across_view(op: AtenOp, b: Rewriter) -> Value:
    """Two permutes around a view that only merges axes are one permute of the finer axes."""
    view = matched(sole_producer(op.input, "aten.view"))
    inner = matched(sole_producer(view.input, "aten.permute"))
    fine: dict[int, list[int]] = {}
    for sources, targets in segments(shape(view.input), shape(view.result)):
        real = [dim for dim in targets if shape(view.result)[dim] != 1] or targets[:1]
        matched(len(real) == 1)
        fine[real[0]] = [order(inner)[dim] for dim in sources]
    axes = [dim for coarse in order(op) for dim in fine.get(coarse, [])]
    axes += [dim for dim in range(rank(inner.input)) if dim not in axes]
    matched(sum(isinstance(dim, Sym) for dim in shape(op.result)) <= 1)
    return b.reshape(b.permute(inner.input, axes), shape(op.result))


@dataclass(frozen=True)
class SinkTransposes(PatternPass):
    """Moves permutes down through the ops that do not care about layout, and cancels or merges those that meet."""

    name = "sink-transposes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for patterns in (sinking, merging):
            Patterns(simplify.patterns, patterns).apply(op, self, merge=True)
