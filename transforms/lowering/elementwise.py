"""Element-wise ops, and clamps fused into the node before them."""

import math
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ...dialects import aten, traits, xnnpack
from ...dialects.aten import AtenOp
from ...dialects.dtypes import BF16, F16, F32, INTEGER
from ...dialects.prim.constant import blob_of
from ...dialects.sizes import Sym
from ...dialects.types import Value, dtype, is_encoded, is_tensor, rank
from ...ir.liveness import all_ops
from ..canonicalize import arithmetic
from ..decompose.activations import CLAMPS, clamp_bounds
from ..rewrite import Patterns, Rewriter, matched, per_sweep, require, require_f32, sole_producer, with_operands
from ..rewrite.guards import require_inexact

patterns = Patterns()

_NODES = {node.equals: node for node in xnnpack.NODES if node.equals}
_DIFFER_FROM_TORCH = (
    *(xnnpack.Exp, xnnpack.Log, xnnpack.Sin, xnnpack.Cos, xnnpack.Sqrt, xnnpack.Rsqrt, xnnpack.Sigmoid),
    *(xnnpack.Maximum, xnnpack.Minimum),
)
_APPROXIMATE = (xnnpack.Exp, xnnpack.Log, xnnpack.Sqrt, xnnpack.Rsqrt)
_ROUNDS_TO_EVEN = 1.5 * 2.0**23

patterns.on("add.Scalar", "sub.Scalar", "mul.Scalar", "div.Scalar")(arithmetic.scalar_as_tensor)
patterns.on("add.Tensor", "sub.Tensor")(arithmetic.alpha_as_mul)


@per_sweep
def _between_integers(b: Rewriter) -> set[Operation]:
    return ops_between_integers(b.root)


def ops_between_integers(root: Operation) -> set[Operation]:
    """Those that lead from integers through a logarithm or a root to integers, such as T5's position buckets."""
    found: set[Operation] = set()
    for cast in all_ops(root):
        if isinstance(cast, aten._ToCopy) and dtype(cast.input) is F32 and dtype(cast.result).category == INTEGER:
            ops = _arithmetic_on_integers(cast.input)
            found.update([*ops, cast] if any(_NODES.get(op.name) in _APPROXIMATE for op in ops) else ())
    return found


def _arithmetic_on_integers(value: Value) -> set[AtenOp]:
    """The element-wise ops that compute a float from integers and constants alone; none if anything else takes part."""
    ops: set[AtenOp] = set()
    pending = [value]
    while pending:
        value = pending.pop()
        if is_tensor(value) and dtype(value).is_float and not blob_of(value) and value.owner not in ops:
            if not (isinstance(value.owner, AtenOp) and value.owner.has_trait(traits.Elementwise)):
                return set()
            ops.add(value.owner)
            pending += value.owner.operands
    return ops


@patterns.on(*_NODES)
def elementwise(op: AtenOp, b: Rewriter) -> Value:
    node = _NODES[op.name]
    for operand in op.operands:
        require_f32(operand)
    require(op not in _between_integers(b), "it computes an integer, which a last bit of error would change")
    if node in _DIFFER_FROM_TORCH:
        require_inexact(b)
    if node is xnnpack.Multiply and op.input is op.other:
        return b.node(xnnpack.Square, op.input)
    return b.node(node, *op.operands)


@patterns.on("aten.gelu")
def gelu(op: AtenOp, b: Rewriter) -> Value:
    require_f32(op.input)
    if op.approximate == "none":
        return b.node(xnnpack.Gelu, op.input)
    require(b.options.offers("approx_gelu"), f"runtime {b.options.runtime} has only the exact form")
    return b.node(xnnpack.ApproxGelu, op.input)


@patterns.on("aten.elu")
def elu(op: AtenOp, b: Rewriter) -> Value:
    require_f32(op.input)
    require((op.scale, op.input_scale) == (1, 1), "XNNPACK's ELU has no scales")
    return b.node(xnnpack.Elu, op.input, float(op.alpha))


@patterns.on("aten.leaky_relu")
def leaky_relu(op: AtenOp, b: Rewriter) -> Value:
    require_f32(op.input)
    return b.node(xnnpack.LeakyRelu, op.input, float(op.negative_slope))


@patterns.on(aten.Softshrink)
def softshrink(op: aten.Softshrink, b: Rewriter) -> Value:
    """What lies beyond ±lambd."""
    require(op.lambd >= 0, "lambd is negative")
    return b.sub(op.input, b.clamp(op.input, -op.lambd, op.lambd))


@patterns.on("aten.prelu")
def prelu(op: AtenOp, b: Rewriter) -> Value:
    require_f32(op.input)
    return b.node(xnnpack.Prelu, op.input, per_channel_slope(b, op))


def per_channel_slope(b: Rewriter, op: AtenOp) -> Value:
    count = rank(op.input)
    return b.reshape(op.weight, [-1] + [1] * (count - 2) if count else [])


@patterns.on("aten.round")
def round_to_even(op: AtenOp, b: Rewriter) -> Value:
    """Adding 1.5 · 2²³ to a small number rounds as torch does. Only the distance to an even number takes part."""
    require_f32(x := op.input)
    require_inexact(b)
    finite = b.clamp(x, -2 * _ROUNDS_TO_EVEN, 2 * _ROUNDS_TO_EVEN)
    rest = b.sub(finite, b.mul(b.unary("floor", b.add(b.mul(finite, 0.5), 0.5)), 2.0))
    return b.add(b.sub(x, rest), b.sub(b.add(rest, _ROUNDS_TO_EVEN), _ROUNDS_TO_EVEN))


@patterns.on("aten._to_copy")
def convert(op: AtenOp, b: Rewriter) -> Value:
    types = {dtype(op.input), dtype(op.result)}
    require(types in ({F32, F16}, {F32, BF16}), f"XNNPACK does not convert {dtype(op.input)} to {dtype(op.result)}")
    return b.node(xnnpack.Convert, op.input, element=dtype(op.result))


@patterns.on("aten._softmax")
def softmax(op: AtenOp, b: Rewriter) -> Value:
    require_f32(op.input)
    require(op.dim in (-1, rank(op.input) - 1), "XNNPACK's softmax runs over the last axis")
    return b.node(xnnpack.Softmax, op.input)


@patterns.on("aten.clamp", *CLAMPS)
def clamp(op: AtenOp, b: Rewriter) -> Value:
    require_f32(op.input)
    low, high = clamp_bounds(op)
    low, high = -math.inf if low is None else _as_f32(low), math.inf if high is None else _as_f32(high)
    require(not (math.isnan(low) or math.isnan(high)), "a bound is NaN")
    return clamped(b, op.input, min(low, high), high)  # when the bounds cross, torch lets the upper one win


def _as_f32(bound: float | Sym) -> float:
    matched(isinstance(bound, int | float))
    assert not isinstance(bound, Sym)
    return float(bound) if abs(bound) <= np.finfo(np.float32).max.item() else bound * math.inf


def clamped(b: Rewriter, x: Value, low: float, high: float) -> Value:
    """x limited to a range: by the node that makes x, if nothing else sees x on the way, or else by a clamp."""
    moves = []
    source = x
    while move := sole_producer(source, "xnnpack.transpose", "xnnpack.reshape", "xnnpack.slice"):
        moves.append(move)
        source = move.input
    node = source.owner
    if not (isinstance(node, xnnpack.Clamping) and source.has_one_use() and not is_encoded(source)):
        return x if (low, high) == (-math.inf, math.inf) else b.node(xnnpack.Clamp, x, **_range(low, high))
    bounds = (min(max(each, low), high) for each in node.output_range)
    result = b.node(type(node), element=dtype(source), **{**node.arguments(), **_range(*bounds)})
    assert isinstance(result.owner, xnnpack.Node)
    result.owner.location = node.location
    result.owner.attributes.update(node.attributes)
    for move in reversed(moves):
        result = with_operands(b, move, move.result.type, [result])
    return result


def _range(low: float, high: float) -> dict[str, Any]:
    return {"output_min": None if low == -math.inf else low, "output_max": None if high == math.inf else high}
