"""Scales and shifts by constants, folded into the layer before or after them. This is how batch norms disappear."""

import numpy as np
from xdsl.ir import Operation

from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.constants.blob import Array, Blob
from ...dialects.dtypes import F32
from ...dialects.prim.constant import blob_of
from ...dialects.sizes import Shape
from ...dialects.types import Value, dtype, rank, shape, with_shape
from ...ir.stages import DECOMPOSED
from ..analysis.axes import order
from ..analysis.layers import LAYERS, Layer
from ..analysis.weights import computes_in_half
from ..canonicalize import simplify
from ..rewrite import PatternPass, Patterns, Rewriter, per_sweep, require, with_operands
from ..rewrite.matching import matched, producer, sole_producer, users

into_layer_before, into_layers_after = Patterns(), Patterns()

_SMALL_WEIGHT = 64 << 10
_MOVES = ("aten.view", "aten.permute")
CENTRES = "prim.centres"
"""On an add that `equalize` made: the layers after it took the shift, and can give it back if they stay float."""


def _with_constant(op: AtenOp) -> tuple[Value, Blob]:
    """The run-time operand and the constant one of an arithmetic op that does not change the shape."""
    x, other = (op.other, op.input) if blob_of(op.input) and op.commutes else op.operands[:2]
    matched(shape(x) == shape(op.result) and dtype(x) is F32 and getattr(op, "alpha", 1) == 1)
    return x, matched(blob_of(other))


def _per_channel(constant: Blob, channel_axis: int, count: int) -> Array:
    """One number for each channel, if the constant varies along that axis alone."""
    dims = (1,) * -channel_axis + constant.shape
    matched(constant.size == dims[channel_axis])
    values = np.broadcast_to(constant.array().reshape(-1), count).astype(np.float32)
    require(np.isfinite(values).all(), "the constant is not finite")
    return values


def _layer(b: Rewriter, op: Operation | None) -> Layer:
    """Folding rounds f16 weights again, which is worth it only where the layer computes in f16 anyway."""
    return Layer.of(op, may_be_half=computes_in_half(matched(op), b.options))


@per_sweep
def _table_shapes(b: Rewriter) -> set[Shape]:
    return {shape(op.weight) for op in b.root.walk() if isinstance(op, aten.Embedding)}


def _require_unshared(b: Rewriter, layer: Layer) -> None:
    """Folding gives the layer a weight of its own. Equal ones are stored once, as in a network applied twice."""
    if layer.weight.nbytes <= _SMALL_WEIGHT and b.options.optimize == "speed":
        return
    repeated_convolution = layer.channel_axis != -1 and b.options.optimize == "speed"
    shared = layer.weight.shape in _table_shapes(b) or not (layer.op.weight.has_one_use() or repeated_convolution)
    require(not shared, "the weight is shared, and would be stored twice")


@into_layer_before.on("aten.mul.Tensor", "aten.div.Tensor")
def scale_into_layer_before(op: AtenOp, b: Rewriter) -> Value:
    x, constant = _with_constant(op)
    layer = _layer(b, sole_producer(x, *LAYERS))
    _require_unshared(b, layer)
    factors = _per_channel(constant, layer.channel_axis, layer.outputs)
    if isinstance(op, aten.DivTensor):
        require((np.abs(factors) > 1e-30).all(), "the divisor is too close to zero")
        factors = 1 / factors
    bias = layer.bias and Blob.derive(layer.bias.shape, F32, lambda a: a * factors, layer.bias)
    return layer.rebuilt(b, layer.op.input, layer.scaled(factors, of_outputs=True), bias)


@into_layer_before.on("aten.add.Tensor", "aten.sub.Tensor")
def shift_into_layer_before(op: AtenOp, b: Rewriter) -> Value:
    x, constant = _with_constant(op)
    layer = _layer(b, sole_producer(x, *LAYERS))
    shifts = _per_channel(constant, layer.channel_axis, layer.outputs) * (1 if isinstance(op, aten.AddTensor) else -1)
    bias = Blob.derive(shifts.shape, F32, lambda *old: sum(old, shifts), *filter(None, [layer.bias]))
    return layer.rebuilt(b, layer.op.input, layer.weight, bias)


@into_layer_before.on("aten.mul.Tensor", "aten.div.Tensor", "aten.add.Tensor")
def constant_ahead_of_move(op: AtenOp, b: Rewriter) -> Value:
    """Moves a scale or shift up towards a layer, as with attention's scale or ConvNeXt's."""
    x, constant = _with_constant(op)
    move = source = matched(sole_producer(x, *_MOVES))
    while source.name in _MOVES:
        source = matched(sole_producer(source.input, *_MOVES, *LAYERS))
    _layer(b, source)
    aligned = constant.reshape((1,) * (rank(x) - len(constant.shape)) + constant.shape)
    if constant.size == 1:
        moved = constant.reshape(())
    elif isinstance(move, aten.Permute):
        moved = aligned.permute(np.argsort(order(move)).tolist())
    else:
        matched(constant.size == aligned.shape[-1] == shape(move.input)[-1])
        moved = constant.reshape([constant.size])
    early = b.binary(type(op), move.input, b.constant(moved))
    return with_operands(b, move, op.result.type, [early, *move.operands[1:]])


@into_layer_before.on("aten.mul.Tensor", "aten.div.Tensor")
def scale_of_scores_onto_queries(op: AtenOp, b: Rewriter) -> Value:
    """(q @ k) · s, where the product is larger than q."""
    x, constant = _with_constant(op)
    product = matched(sole_producer(x, "aten.matmul"))
    matched(constant.size == 1 and 1e-6 < abs(constant.array().item()) < 1e6)
    return b.matmul(b.binary(type(op), product.input, b.constant(constant.reshape(()))), product.other)


def _layers_after(b: Rewriter, x: Value) -> list[tuple[Layer, list[AtenOp]]]:
    """The layers that take x, each with the moves on the way. Declines if anything else sees it."""
    found = []
    for user in users(x):
        moves, source = [], x
        while user.name in _MOVES and shape(user.result)[-1:] == shape(x)[-1:] and len(users(user.result)) == 1:
            matched(isinstance(user, aten.View) or order(user)[-1] == rank(user.result) - 1)
            moves.append(user)
            source, user = user.result, users(user.result)[0]
        layer = _layer(b, user)
        matched(user.input is source and (not moves or layer.channel_axis == -1))
        _require_unshared(b, layer)
        found.append((layer, moves))
    return found


def _bypass(b: Rewriter, x: Value, layer: Layer, moves: list[AtenOp], weight: Blob, bias: Blob | None) -> None:
    b.before = layer.op
    matched(layer.op.parent is b.block)
    for move in moves:
        x = with_operands(b, move, move.result.type, [x, *move.operands[1:]])
    b.replace(layer.op.result, layer.rebuilt(b, x, weight, bias))


def _is_normalised(x: Value) -> bool:
    """Whether x is about unit size, so that no digits are lost by adding its shift only after the layer."""
    product = producer(x, "aten.mul.Tensor")
    if product and any(map(blob_of, product.operands)):
        product = producer(_with_constant(product)[0], "aten.mul.Tensor")
    return bool(product and producer(product.other, "aten.rsqrt"))


@into_layers_after.on("aten.add.Tensor")
def shift_into_layers_after(op: AtenOp, b: Rewriter) -> list[Value]:
    """A norm's shift. Its scale then reaches the layers too."""
    x, constant = _with_constant(op)
    matched(_is_normalised(x) or CENTRES in op.attributes)
    scale = sole_producer(x, "aten.mul.Tensor")
    source, factors = _with_constant(scale) if scale and any(map(blob_of, scale.operands)) else (x, None)
    for layer, moves in _layers_after(b, op.result):
        matched(layer.channel_axis == -1)  # a convolution's padding would be shifted too
        terms = Blob.of(_per_channel(constant, -1, layer.inputs)), Blob.of(layer.bias_array())
        added = Blob.compute([layer.outputs], F32, lambda w, shift, bias: w @ shift + bias, layer.weight, *terms)
        weight = layer.weight if factors is None else layer.scaled(_per_channel(factors, -1, layer.inputs), False)
        _bypass(b, source, layer, moves, weight, added)
    return []


@into_layers_after.on("aten.mul.Tensor")
def scale_into_layers_after(op: AtenOp, b: Rewriter) -> list[Value]:
    x, constant = _with_constant(op)
    for layer, moves in _layers_after(b, op.result):
        factors = _per_channel(constant, layer.channel_axis, layer.inputs)
        _bypass(b, x, layer, moves, layer.scaled(factors, of_outputs=False), layer.bias)
    return []


@into_layers_after.on("aten.embedding")
def widen_only_the_rows(op: AtenOp, b: Rewriter) -> Value:
    """A table that is stored short would be converted whole on every call."""
    table = matched(producer(op.weight, "aten._to_copy")).input
    matched(blob_of(table))
    return b.cast(b.aten("embedding", with_shape(table, shape(op.result)), table, op.indices), dtype(op.result))


class FoldIntoWeights(PatternPass):
    """Folds batch norms, and other scales and shifts by constants, into neighbouring linear layers and convolutions."""

    name = "fold-into-weights"
    needs = DECOMPOSED
    patterns = Patterns(simplify.patterns, into_layer_before, into_layers_after)
    merge = True
