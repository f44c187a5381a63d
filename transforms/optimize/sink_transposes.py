"""Moves permutes towards their users, where most meet their inverse and cancel."""

import math

from xdsl.dialects.builtin import ModuleOp

from ...dialects import aten, traits
from ...dialects.aten import AtenOp
from ...dialects.prim.constant import blob_of
from ...dialects.shapes import inverse, permuted
from ...dialects.sizes import Sym, is_static, static
from ...dialects.types import Value, axis, is_tensor, nbytes, numel, rank, shape, with_shape
from ...ir.stages import DECOMPOSED
from ..analysis.axes import order, padding_by_axis, reduced_axes, segments
from ..canonicalize import qdq, simplify
from ..decompose.reductions import REDUCTIONS
from ..rewrite import (
    Options,
    PatternPass,
    Patterns,
    Rewriter,
    matched,
    per_sweep,
    producer,
    sole_producer,
    users,
    with_operands,
)
from ..rewrite.guards import require_f32, require_inexact

sinking = Patterns(qdq.sinking)
merging = Patterns()

_LONGEST_SHORT_ROW, _FEWEST_ROWS = 24, 256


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
    return any(isinstance(user, aten.Permute) and order(user) == wanted for user in users(x))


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


@per_sweep
def _moved(b: Rewriter) -> set[Value]:
    """An op that was given a layout keeps it. Its other operands are now permuted, and would pull it back."""
    return set()


def _settled(b: Rewriter, result: Value, axes: tuple[int, ...]) -> Value:
    _moved(b).add(result)
    return b.permute(result, axes)


@sinking.on(traits.Elementwise)
def through_pointwise(op: AtenOp, b: Rewriter) -> Value:
    """Runs an element-wise op in the layout of its largest permuted operand."""
    matched(op.result not in _moved(b))
    tensors = [each for each in op.operands if is_tensor(each)]
    axes = _shared_layout(tensors, [each for each in tensors if shape(each) == shape(op.result)])
    type = with_shape(op.result, permuted(shape(op.result), inverse(axes)))
    return _settled(b, with_operands(b, op, type, [_unpermuted(b, each, axes) for each in op.operands]), axes)


@sinking.on("aten.cat")
def through_cat(op: AtenOp, b: Rewriter) -> Value:
    """Joins in the layout that most of the data already has."""
    matched(op.result not in _moved(b))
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
    amounts = {axes[dim]: pair for dim, pair in padding_by_axis(op.pad, rank(x)).items()}
    return b.permute(b.pad(x, amounts, op.value), axes)


@sinking.on("aten.expand")
def through_expand(op: AtenOp, b: Rewriter) -> Value:
    x, axes = _permute_before(op)
    matched(rank(x) == rank(op.result) and _feeds_image_op(op.result))
    return b.permute(b.expand(x, permuted(shape(op.result), inverse(axes))), axes)


def _feeds_image_op(x: Value, steps: int = 8) -> bool:
    """Whether a permute follows soon, which makes it worth transposing the larger tensor."""
    following = [user for user in users(x)[:2] if isinstance(user, AtenOp)]
    return any(isinstance(op, aten.Permute) or (steps and _feeds_image_op(op.result, steps - 1)) for op in following)


@sinking.on(*REDUCTIONS)
def through_reduction(op: AtenOp, b: Rewriter) -> Value:
    x, axes = _permute_before(op)
    kept = b.reduce(type(op), x, [axes[dim] for dim in reduced_axes(op)], keepdim=True)
    return b.reshape(b.permute(kept, axes), shape(op.result))


@sinking.on("aten.linear")
def through_linear(op: AtenOp, b: Rewriter) -> Value:
    x, axes = _permute_before(op)
    matched(axes[-1] == len(axes) - 1 and shape(op.weight)[0] <= shape(op.weight)[1])
    return b.permute(b.linear(x, op.weight, op.bias), axes)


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


@merging.on("aten._softmax")
def softmax_of_short_rows_by_planes(op: AtenOp, b: Rewriter) -> Value:
    """XNNPACK's node makes three calls for each row. With the classes as the first axis, each step is one long pass."""
    x = op.input
    matched(rank(x) and axis(op.dim, rank(x)) == rank(x) - 1 and is_static(shape(x)))
    *leading, count = static(shape(x))
    matched(1 < count <= _LONGEST_SHORT_ROW and math.prod(leading) >= _FEWEST_ROWS)
    require_f32(x)
    require_inexact(b)
    planes = b.move_axis(x, -1, 0)
    shifted = b.sub(planes, b.reduce("amax", planes, [0], keepdim=True))
    powers, zero_or_nan = b.unary("exp", shifted), b.clamp(shifted, 0, 0)  # x86's exp would turn a NaN into 0
    share = b.div(1 / count, b.mean(b.add(powers, zero_or_nan), [0], keepdim=True))
    return b.move_axis(b.mul(powers, share), 0, -1)


class SinkTransposes(PatternPass):
    """Moves permutes down through the ops that do not care about layout, and cancels or merges those that meet."""

    name = "sink-transposes"
    needs = DECOMPOSED

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        for patterns in (sinking, merging):
            self.sweep(Patterns(simplify.patterns, patterns), module, options, merge=True)
