"""All of torch's ways to move data, as five: view, permute, slice, cat and expand."""

from ...dialects import aten, prim, traits
from ...dialects.aten import AtenOp
from ...dialects.prim.constant import blob_of
from ...dialects.shapes import broadcast, replaced, slice_bounds
from ...dialects.sizes import Sym, is_static
from ...dialects.types import Value, axis, dtype, is_tensor, members, rank, shape, with_shape
from ..analysis.axes import order, window
from ..rewrite import TRAINING, Patterns, Rewriter, matched, producer, require, with_operands

patterns = Patterns()


@patterns.on(*(op for op in aten.OPS.values() if op.returns == ("tensor",)))
def empty_result(op: AtenOp, b: Rewriter) -> Value:
    dims = shape(op.result)
    matched(0 in dims and not isinstance(op, aten.Expand))
    return b.full(dims, 0, dtype(op.result))


@patterns.on("aten.dropout")
def dropout_at_inference(op: AtenOp, b: Rewriter) -> Value:
    require(not op.train or op.p == 0, TRAINING)
    return op.input


@patterns.on("aten.copy")
def copy_as_expand(op: AtenOp, b: Rewriter) -> Value:
    return b.expand(b.cast(op.src, dtype(op.result)), shape(op.result))


@patterns.on("aten.full")
def full_as_expand(op: AtenOp, b: Rewriter) -> Value:
    return b.full(shape(op.result), op.argument("fill_value"), dtype(op.result))


@patterns.on(traits.Reshape)
def reshape_as_view(op: AtenOp, b: Rewriter) -> Value:
    matched(not isinstance(op, aten.View))
    return b.reshape(op.input, shape(op.result))


@patterns.on("aten.view")
def merge_views(op: AtenOp, b: Rewriter) -> Value:
    return b.reshape(matched(producer(op.input, "aten.view")).input, shape(op.result))


@patterns.on("aten.transpose.int", "aten.t")
def transpose_as_permute(op: AtenOp, b: Rewriter) -> Value:
    axes = list(range(rank(op.input)))
    if len(axes) > 1:
        first, second = (0, 1) if isinstance(op, aten.T) else (op.dim0, op.dim1)
        axes[first], axes[second] = axes[second], axes[first]
    return b.permute(op.input, axes)


@patterns.on("aten.permute")
def merge_permutes(op: AtenOp, b: Rewriter) -> Value:
    inner = matched(producer(op.input, "aten.permute"))
    return b.permute(inner.input, [order(inner)[i] for i in order(op)])


@patterns.on("aten.view", "aten.permute", "aten.slice.Tensor")
def move_stored_weight(op: AtenOp, b: Rewriter) -> Value:
    """Rearranges a weight before it is widened, so that it folds and stays short in the file."""
    cast = matched(producer(op.input, "aten._to_copy"))
    matched(blob_of(cast.input) and len(op.operands) == 1)
    return b.cast(with_operands(b, op, with_shape(cast.input, shape(op.result)), [cast.input]), dtype(op.result))


@patterns.on("aten.select.int")
def select_as_slice(op: AtenOp, b: Rewriter) -> Value:
    return b.select(op.input, op.dim, op.index + shape(op.input)[op.dim] if op.index < 0 else op.index)


@patterns.on("aten.narrow")
def narrow_as_slice(op: AtenOp, b: Rewriter) -> Value:
    return b.narrow(op.input, op.dim, op.start + shape(op.input)[op.dim] if op.start < 0 else op.start, op.length)


@patterns.on(traits.Split, prim.ConstantChunk, prim.FusedSplitAndSqueeze)
def split_as_slices(op: AtenOp, b: Rewriter) -> list[Value]:
    dim, start, pieces = axis(op.dim, rank(op.input)), 0, []
    for type in (each for result in op.results for each in members(result.type)):
        length = shape(type)[dim] if rank(type) == rank(op.input) else 1
        pieces.append(b.reshape(b.narrow(op.input, dim, start, length), shape(type)))
        start = start + length
    return pieces


@patterns.on("aten.slice.Tensor")
def merge_slices(op: AtenOp, b: Rewriter) -> Value:
    inner, outer = window(source := matched(producer(op.input, "aten.slice.Tensor"))), window(op)
    matched(inner.dim == outer.dim)
    start = inner.start + outer.start * inner.step
    return b.narrow(source.input, inner.dim, start, outer.length, inner.step * outer.step)


@patterns.on("aten.slice.Tensor")
def slice_within_cat_part(op: AtenOp, b: Rewriter) -> Value:
    cat, (dim, start, length, step) = matched(producer(op.input, "aten.cat")), window(op)
    matched(axis(cat.dim, rank(op.input)) == dim and step == 1)
    for part in cat.tensors:
        if start >= 0 and start + length <= shape(part)[dim]:
            return b.narrow(part, dim, start, length)
        start = start - shape(part)[dim]
    return matched(None)


@patterns.on("aten.stack")
def stack_as_cat(op: AtenOp, b: Rewriter) -> Value:
    return b.stack([b.cast(each, dtype(op.result)) for each in op.tensors], op.dim)


@patterns.on("aten.cat")
def uniform_cat(op: AtenOp, b: Rewriter) -> Value:
    """Promotes the parts, and drops the empty ones."""
    parts = [b.cast(each, dtype(op.result)) for each in op.tensors if 0 not in shape(each)]
    matched(len(parts) == 1 or tuple(parts) != op.tensors)
    return b.cat(parts, op.dim)


@patterns.on("aten.select_scatter")
def select_scatter_as_slice_scatter(op: AtenOp, b: Rewriter) -> Value:
    index = op.index + shape(op.input)[op.dim] if op.index < 0 else op.index
    return b.aten("slice_scatter", op.result.type, op.input, b.unsqueeze(op.src, op.dim), op.dim, index, index + 1)


@patterns.on("aten.slice_scatter")
def slice_scatter_as_cat(op: AtenOp, b: Rewriter) -> Value:
    x, dim = op.input, axis(op.dim, rank(op.input))
    require(op.step == 1, "the step is not one")
    start = slice_bounds(shape(x)[dim], op.start, None)[0]
    end = start + shape(op.src)[dim]
    require(is_static([start, end]) or (start, end) == (0, shape(x)[dim]), "the position varies at run time")
    parts = [b.narrow(x, dim, 0, start), b.cast(op.src, dtype(x)), b.narrow(x, dim, end, shape(x)[dim] - end)]
    return b.cat(parts, dim)


@patterns.on("aten.expand")
def merge_expands(op: AtenOp, b: Rewriter) -> Value:
    if is_static(shape(op.result)) and _only_adds_unit_axes(op):
        return b.reshape(op.input, shape(op.result))
    return b.expand(matched(producer(op.input, "aten.expand")).input, shape(op.result))


def _only_adds_unit_axes(op: AtenOp) -> bool:
    return (1,) * (rank(op.result) - rank(op.input)) + shape(op.input) == shape(op.result)


@patterns.on(traits.Elementwise)
def sink_expand_through_pointwise(op: AtenOp, b: Rewriter) -> Value:
    """The op broadcasts by itself, and often makes the expansion needless."""
    matched(any(producer(each, "aten.expand") for each in op.operands))
    operands = [made.input if (made := producer(each, "aten.expand")) else each for each in op.operands]
    tensors = [each for each in operands if is_tensor(each)]
    # An operand of rank 0 would count for less in type promotion than its expansion does.
    matched(len({dtype(each) for each in tensors[isinstance(op, aten.WhereSelf) :]}) == 1)
    type = with_shape(op.result, broadcast(*map(shape, tensors)))
    return b.expand(with_operands(b, op, type, operands), shape(op.result))


@patterns.on("aten.slice.Tensor")
def sink_expand_through_slice(op: AtenOp, b: Rewriter) -> Value:
    source = b.with_rank(matched(producer(op.input, "aten.expand")).input, rank(op.input))
    dim = axis(op.dim, rank(op.input))
    return b.expand(source if shape(source)[dim] == 1 else b.narrow(source, *window(op)), shape(op.result))


@patterns.on("aten.view")
def sink_expand_through_unit_axes(op: AtenOp, b: Rewriter) -> Value:
    """For a view that only adds or drops axes of size 1."""
    source = b.with_rank(matched(producer(op.input, "aten.expand")).input, rank(op.input))
    kept = [(size, small) for size, small in zip(shape(op.input), shape(source)) if size != 1]
    matched([size for size, _ in kept] == [size for size in shape(op.result) if size != 1])
    dims = [1 if size == 1 else kept.pop(0)[1] for size in shape(op.result)]
    return b.expand(b.reshape(source, dims), shape(op.result))


@patterns.on("aten.embedding")
def sink_expand_through_embedding(op: AtenOp, b: Rewriter) -> Value:
    indices = matched(producer(op.indices, "aten.expand")).input
    type = with_shape(op.result, replaced(shape(indices), rank(indices), shape(op.result)[-1]))
    return b.expand(b.aten("embedding", type, op.weight, indices), shape(op.result))


def _before_leading_ones(x: Value) -> Value:
    """The input of a view that only adds or drops leading axes of size 1, if XNNPACK could not do that view."""
    view = producer(x, "aten.view")
    if not view or sum(isinstance(size, Sym) for size in shape(x)) < 2:
        return x
    count = max(rank(x), rank(view.input))
    old, new = ((1,) * (count - rank(each)) + shape(each) for each in (view.input, x))
    return view.input if old == new else x


@patterns.on(traits.Elementwise, "aten._softmax", "aten.matmul")
def sink_view_of_leading_ones(op: AtenOp, b: Rewriter) -> Value:
    """These ops broadcast. Around attention scores the view meets its inverse, or ends with one varying size."""
    operands = list(map(_before_leading_ones, op.operands))
    matched(operands != list(op.operands))
    matched(not isinstance(op, aten.Matmul) or min(map(rank, operands)) >= 2)
    count = max(rank(each) for each in operands if is_tensor(each))
    if isinstance(op, aten._Softmax):
        matched(axis(op.dim, rank(op.input)) == rank(op.input) - 1)
        return b.reshape(b.softmax(operands[0]), shape(op.result))
    dims = ((1,) * count + shape(op.result))[-count:]
    return b.reshape(with_operands(b, op, with_shape(op.result, dims), operands), shape(op.result))
