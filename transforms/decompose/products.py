"""Matrix products, as linear where the right side is a weight and as matmul otherwise."""

from ...dialects.aten import AtenOp
from ...dialects.shapes import replaced
from ...dialects.sizes import Dim, Sym, product
from ...dialects.types import Value, dtype, rank, shape
from ..analysis.axes import order
from ..analysis.weights import is_weight
from ..rewrite import Patterns, Rewriter, matched, producer

patterns = Patterns()


@patterns.on("aten.mm", "aten.bmm")
def product_as_matmul(op: AtenOp, b: Rewriter) -> Value:
    return b.matmul(op.input, op.mat2)


@patterns.on("aten.addmm", "aten.baddbmm")
def product_plus_addend(op: AtenOp, b: Rewriter) -> Value:
    addend, left, right = op.operands[:3]
    alpha, beta = (op.alpha, op.beta) if dtype(op.result).is_float else (int(op.alpha), int(op.beta))
    is_layer = is_weight(right) and is_weight(addend) and rank(right) == 2 and shape(addend) == shape(right)[1:]
    if is_layer and (alpha, beta) == (1, 1):
        return b.linear(left, b.permute(right, (1, 0)), addend)
    result = b.scale(b.matmul(left, right), alpha)
    # With beta = 0 torch ignores the addend, even a NaN in it.
    return result if beta == 0 else b.add(result, b.scale(addend, beta))


@patterns.on("aten.matmul")
def matmul_of_vectors(op: AtenOp, b: Rewriter) -> Value:
    left, right = op.input, op.other
    matched(min(rank(left), rank(right)) == 1)
    result = b.matmul(b.with_rank(left, max(rank(left), 2)), b.unsqueeze(right, 1) if rank(right) == 1 else right)
    return b.reshape(result, shape(op.result))


@patterns.on("aten.matmul")
def matmul_by_weight_as_linear(op: AtenOp, b: Rewriter) -> Value:
    matched(is_weight(op.other) and product(shape(op.other)[:-2]) == 1)
    weight = b.permute(b.reshape(op.other, shape(op.other)[-2:]), (1, 0))
    return b.reshape(b.linear(op.input, weight), shape(op.result))


@patterns.on("aten.linear")
def linear_without_weight_as_matmul(op: AtenOp, b: Rewriter) -> Value:
    """XNNPACK packs a filter together with its bias, so a bias that is no constant vector is added apart."""
    if is_weight(op.weight) and rank(op.weight) == 2:
        bias = matched(op.bias)
        matched(not (is_weight(bias) and shape(bias) == shape(op.weight)[:1]))
        return b.add(b.linear(op.input, op.weight), bias)
    return b.affine(b.matmul(op.input, b.permute(op.weight, reversed(range(rank(op.weight))))), None, op.bias)


@patterns.on("aten.linear")
def linear_on_unflattened_rows(op: AtenOp, b: Rewriter) -> Value:
    """Views around addmm copy when a value has several users, and cannot be written when two sizes vary."""
    source = matched(producer(op.input, "aten.view")).input
    matched(shape(source)[-1:] == shape(op.input)[-1:] and rank(source) > rank(op.input))
    return b.reshape(b.linear(source, op.weight, op.bias), shape(op.result))


@patterns.on("aten.matmul")
def matmul_broadcasts_by_itself(op: AtenOp, b: Rewriter) -> Value:
    def source(x: Value) -> Value:
        expand = producer(x, "aten.expand")
        return expand.input if expand and shape(expand.input)[-2:] == shape(x)[-2:] else x

    left, right = source(op.input), source(op.other)
    matched((left, right) != (op.input, op.other))
    return b.expand(b.matmul(left, right), shape(op.result))


@patterns.on("aten.matmul")
def matmul_on_unflattened_batch(op: AtenOp, b: Rewriter) -> Value:
    """Undoes the views that torch puts around bmm."""
    left, right = (matched(producer(each, "aten.view")).input for each in (op.input, op.other))
    same_matrices = (shape(left)[-2:], shape(right)[-2:]) == (shape(op.input)[-2:], shape(op.other)[-2:])
    matched(same_matrices and shape(left)[:-2] == shape(right)[:-2] and rank(left) > rank(op.input) == rank(op.other))
    matched(shape(op.input)[:-2] == shape(op.other)[:-2])
    return b.reshape(b.matmul(left, right), shape(op.result))


def ungrouped(b: Rewriter, x: Value) -> Value:
    """Keys or values [..., heads, length, width] before their heads were repeated for grouped queries."""
    view = producer(x, "aten.view")
    expand = producer(view and view.input, "aten.expand")
    if not expand or rank(x) < 3 or rank(expand.result) != rank(x) + 1:
        return x
    repeated, heads = shape(expand.result), rank(x) - 3
    merges_heads = shape(x) == (*repeated[:heads], repeated[heads] * repeated[heads + 1], *repeated[heads + 2 :])
    if not merges_heads or shape(expand.input) != replaced(repeated, heads + 1, 1):
        return x
    return b.reshape(expand.input, replaced(repeated, heads + 1))


def grouped_matmul(b: Rewriter, left: Value, right: Value) -> Value:
    """[..., heads, m, k] times [..., groups, k, n], where each group serves several consecutive heads."""
    heads, groups = (shape(each)[-3] if rank(each) > 2 else 1 for each in (left, right))
    if groups == heads or heads == 1 or isinstance(groups, Sym) or rank(right) < 3:
        return b.matmul(left, right)
    *batch, _, rows, depth = shape(left)
    varying: list[Dim] = [size for size in (*batch, rows, depth, shape(right)[-1]) if isinstance(size, Sym)]
    if len(varying) > 1 and groups == 1:
        return b.matmul(left, right)
    if len(varying) > 1:  # XNNPACK could not reshape the result, so the repetition stays
        dims = (*shape(right)[:-2], heads // groups, *shape(right)[-2:])
        return b.matmul(left, b.merge_axes(b.expand(b.unsqueeze(right, -3), dims), -4, -3))
    result = b.matmul(b.reshape(left, (*batch, groups, heads // groups * rows, depth)), right)
    return b.reshape(result, (*shape(result)[:-3], heads, rows, shape(result)[-1]))


@patterns.on("aten.matmul")
def matmul_with_repeated_heads(op: AtenOp, b: Rewriter) -> Value:
    count = rank(op.other)
    swap = (*range(count - 2), count - 1, count - 2)
    permute = producer(op.other, "aten.permute")
    transposed = permute and order(permute) == swap
    repeated = permute.input if transposed else op.other
    right = ungrouped(b, repeated)
    matched(right is not repeated and rank(op.input) > 2 and shape(op.input)[-3] == shape(repeated)[-3])
    matched(sum(isinstance(size, Sym) for size in (*shape(op.input), shape(op.result)[-1])) <= 1)
    return grouped_matmul(b, op.input, b.permute(right, swap) if transposed else right)
