"""Computing in f16: each layer with f16 weights, and what follows it as far as that cannot overflow by itself.

Squares, sums, roots, exponentials and whatever meets an f32 value stay in f32, and so do norms, which are made of them.
So does attention, whose scores may pass 65,504, and a layer whose sums would outgrow their terms: XNNPACK adds in f16,
and torch in f32.
"""

import math
from dataclasses import dataclass

import numpy as np
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation

from ...dialects import xnnpack
from ...dialects.constants.blob import Blob
from ...dialects.dtypes import F16, F32
from ...dialects.prim.constant import blob_of
from ...dialects.types import Value, dtype, shape, tensor_type
from ...dialects.xnnpack.subgraph import FOR_PLAIN_NEON, has_half_constant
from ...ir.builder import Builder
from ...ir.liveness import all_ops, erase_dead
from ...ir.methods import methods
from ...targets.cpus import includes_plain_neon
from ..analysis.weights import LARGEST_HALF, coherent_depth, computes_in_half, converted, data_of
from ..rewrite import CompilerPass, Options, producer, users, with_operands

_LARGEST_LOSS = 2.0**-10
_DEEPEST, _MOST_COHERENT = 4608, 128
"""Within both, a layer is at most about 1e-2 off, as eager is after a few layers."""
_LAYERS = (xnnpack.FullyConnected, xnnpack.Conv2d, xnnpack.DepthwiseConv2d)
_SAFE = (
    *(xnnpack.Reshape, xnnpack.Transpose, xnnpack.Slice, xnnpack.Pad, xnnpack.Concatenate, xnnpack.Copy),
    *(xnnpack.MaxPool2d, xnnpack.GlobalAvgPool2d, xnnpack.ResizeBilinear2d),
    *(xnnpack.Add, xnnpack.Subtract, xnnpack.Multiply, xnnpack.Minimum, xnnpack.Maximum, xnnpack.Abs, xnnpack.Negate),
    *(xnnpack.Clamp, xnnpack.Sigmoid, xnnpack.Tanh, xnnpack.Gelu, xnnpack.Hardswish, xnnpack.Elu, xnnpack.LeakyRelu),
)
_MOVES = ("xnnpack.reshape", "xnnpack.transpose")


@dataclass(frozen=True)
class NarrowToHalf(CompilerPass):
    """On a target with f16 arithmetic, runs layers with f16 weights, and the safe nodes after them, in f16."""

    name = "narrow-to-half"

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        for method in methods(module):
            if computes_in_half(method, options):
                for block in dict.fromkeys(op.parent for op in all_ops(method)[1:] if op.parent):
                    _Narrowing(block).run()
                erase_dead(all_ops(method))
                if includes_plain_neon(options.target):
                    _guard_widening(method)
            if includes_plain_neon(options.target) and any(map(has_half_constant, all_ops(method))):
                method.attributes[FOR_PLAIN_NEON] = UnitAttr()


class _Narrowing:
    def __init__(self, block: Block):
        self.block = block
        self._short: dict[Value, Value] = {}
        """The f16 result behind each conversion to f32 that took the place of a node."""
        self._converted: dict[Value, Value] = {}

    def run(self) -> None:
        for node in [op for op in self.block.ops if isinstance(op, xnnpack.Node)]:
            b = Builder(self.block, node, node.location)
            if isinstance(node, xnnpack.Convert) and dtype(node.result) is F16 and node.input in self._short:
                node.result.replace_all_uses_with(self._short[node.input])
            elif self._takes(node):
                operands = [self._narrowed(b, each) for each in node.operands]
                short = with_operands(b, node, tensor_type(shape(node.result), F16), operands)
                wide = b.node(xnnpack.Convert, short, element=F32)
                node.result.replace_all_uses_with(wide)
                self._short[wide] = short

    def _takes(self, node: xnnpack.Node) -> bool:
        is_layer = isinstance(node, _LAYERS) and dtype(node.filter) is F16
        if not (is_layer or isinstance(node, _SAFE)) or dtype(node.result) is not F32:
            return False
        if _pads_with_a_number(node) or (is_layer and _sums_would_stall(node)):
            return False
        constants = [blob for each in node.operands if (blob := blob_of(each))]
        numbers = [Blob.of(each, F32) for each in node.arguments().values() if isinstance(each, float)]
        computed = [each for each in node.operands if not blob_of(each)]
        is_reached = is_layer or (bool(computed) and all(each in self._short for each in computed))
        return is_reached and all(map(fits_half, (*constants, *numbers)))

    def _narrowed(self, b: Builder, value: Value) -> Value:
        if blob := blob_of(value):
            return b.constant(converted(blob, F16))
        if value in self._short:
            return self._short[value]
        if value not in self._converted:
            self._converted[value] = self._stored_short(b, value) or b.node(xnnpack.Convert, value, element=F16)
        return self._converted[value]

    def _stored_short(self, b: Builder, value: Value) -> Value | None:
        """A value that was f16 before it was widened and moved, as a model's input is, moved in f16."""
        if (convert := producer(value, "xnnpack.convert")) and dtype(convert.input) is F16:
            return convert.input
        move = producer(value, *_MOVES)
        source = self._stored_short(b, move.input) if move and move.parent is self.block else None
        return source and with_operands(b, move, tensor_type(shape(value), F16), [source])


def _sums_would_stall(layer: xnnpack.Node) -> bool:
    """A sum in f16 drops terms below 1/2,048 of itself, and loses their digits long before."""
    filter = data_of(layer.operands[1])
    if isinstance(layer, xnnpack.DepthwiseConv2d):
        filter = filter.permute((3, 0, 1, 2))
    elif isinstance(layer, xnnpack.FullyConnected) and layer.transpose_weights:
        filter = filter.permute((1, 0))
    return rows_would_stall(filter)


def rows_would_stall(filter: Blob) -> bool:
    depth = filter.size // filter.shape[0]
    return depth > _DEEPEST or (depth > _MOST_COHERENT and coherent_depth(filter) > _MOST_COHERENT)


def _pads_with_a_number(op: Operation) -> bool:
    return isinstance(op, xnnpack.Pad) and op.value != 0


def _guard_widening(method: FuncOp) -> None:
    """Without f16 arithmetic, XNNPACK widens each f16 node as it loads, and drops the conversions to f32.

    It then garbles the other users of a dropped conversion's input if the result leaves the subgraph, and the number
    of a pad on that result. A product with 1, which it keeps, parts them.
    """

    def times_one(value: Value, user: Operation) -> None:
        assert user.parent is not None
        b = Builder(user.parent, user, user.location)
        user.operands = [b.node(xnnpack.Multiply, value, b.array(1.0, dtype(value)))]

    for node in list(method.walk()):
        if (
            isinstance(node, xnnpack.Convert)
            and dtype(node.input) is F16
            and isinstance(node.input.owner, xnnpack.Node)
        ):
            for pad in filter(_pads_with_a_number, users(node.result)):
                times_one(node.result, pad)
            if not node.input.has_one_use():
                times_one(node.input, node)


def fits_half(blob: Blob) -> bool:
    """Whether f16 holds the constant to its own precision, as it does not a mask of -1e30 or an epsilon."""
    if blob.dtype is F16:
        return True
    data = blob.array()
    data = data[np.abs(data) != math.inf]
    size = float(np.abs(data).max(initial=0))
    return size <= LARGEST_HALF and np.abs(data.astype(np.float16) - data).max(initial=0) <= _LARGEST_LOSS * size
