"""Kernels that treat NaN otherwise than torch, and what is put around them."""

import math

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F32, I64
from ...dialects.types import Value, dtype, members, rank, shape, tensor_type, tuple_type, with_shape
from ..analysis import geometry
from ..rewrite import Patterns, Rewriter, matched, with_operands
from .arithmetic import inheriting_reason

patterns = Patterns()

_MENDED = "prim.nan_is_handled"
_BILINEAR, _BICUBIC = 0, 2
_ZEROS, _BORDER = 0, 1


def _mended(result: Value) -> Value:
    """Marks a kernel's op, so that its pattern does not match it again."""
    assert isinstance(result.owner, Operation)
    result.owner.attributes[_MENDED] = UnitAttr()
    return result


def _pool(b: Rewriter, op: AtenOp, x: Value) -> Value:
    g, dims = geometry.of_pooling(op), shape(members(op.result.type)[0])
    type = tuple_type([with_shape(x, dims), tensor_type(dims, I64)])
    both = b.aten("max_pool2d_with_indices", type, x, g.kernel, g.stride, g.before, g.dilation, op.ceil_mode)
    return inheriting_reason(op, both)


@patterns.on("aten.max_pool2d")
def max_pool_kernel(op: AtenOp, b: Rewriter) -> Value:
    """The runtime's one kernel for it also gives indices."""
    return b.item(_pool(b, op, op.input), 0)


@patterns.on(aten.MaxPool2dWithIndices)
def max_pool_that_keeps_nan(op: AtenOp, b: Rewriter) -> list[Value]:
    """In torch the last NaN of a window wins. A second pooling finds it. Guards keep NaN from other poolings of f32."""
    x = op.input
    matched(_MENDED not in op.attributes and dtype(x).is_float and (b.is_exact or dtype(x) is not F32))
    plain = _mended(_pool(b, op, x))
    height, width = shape(x)[-2:]
    positions = b.add(b.mul(b.unsqueeze(b.arange(height), 1), width), b.arange(width))
    last = b.item(_pool(b, op, b.where(b.compare("ne", x, x), positions, -1, I64)), 0)
    has_nan = b.compare("ge", last, 0)
    return [b.where(has_nan, math.nan, b.item(plain, 0), dtype(x)), b.where(has_nan, last, b.item(plain, 1), I64)]


@patterns.on("aten.sign")
def sign_by_comparisons(op: AtenOp, b: Rewriter) -> Value:
    """The kernel passes NaN on, and torch gives 0 for it."""
    x, element = op.input, dtype(op.input)
    matched(element.is_float)
    return b.where(b.compare("gt", x, 0), 1.0, b.where(b.compare("lt", x, 0), -1.0, 0.0, element), element)


@patterns.on("aten._log_softmax")
def log_softmax_of_one_number(op: AtenOp, b: Rewriter) -> Value:
    """The kernel gives 0 even for NaN."""
    matched(not rank(op.input))
    return b.mul(op.input, 0.0)


@patterns.on("aten._cdist_forward", "aten._pdist_forward")
def distance_that_keeps_nan(op: AtenOp, b: Rewriter) -> Value:
    """A count or a maximum of differences drops NaN, and their sum shows it. Only torch's cdist drops it too."""
    matched(_MENDED not in op.attributes and (op.p == 0 or (op.p == math.inf and isinstance(op, aten._PdistForward))))
    plain = _mended(inheriting_reason(op, with_operands(b, op, op.result.type, op.operands)))
    total = b.aten(type(op), op.result.type, **{**op.arguments(), "p": 1.0})
    return b.where(b.compare("eq", total, total), plain, total, dtype(plain))


@patterns.on("aten.grid_sampler_2d")
def sampling_at_no_place(op: AtenOp, b: Rewriter) -> Value:
    """For a NaN coordinate torch reads the first pixel, or with zeros for padding interpolates to NaN."""
    grid, element, is_clipped = op.grid, dtype(op.grid), op.padding_mode != _ZEROS
    matched(_MENDED not in op.attributes and op.interpolation_mode != _BICUBIC)
    matched(is_clipped or op.interpolation_mode == _BILINEAR)
    zero_or_nan = b.mul(grid, 0.0)
    if is_clipped:
        tested = grid if op.padding_mode == _BORDER else zero_or_nan  # an infinity has no reflection
        grid = b.where(b.compare("eq", tested, tested), grid, -1.0, element)
    sampled = _mended(inheriting_reason(op, with_operands(b, op, op.result.type, [op.input, grid])))
    if is_clipped:
        return sampled
    return b.add(sampled, b.unsqueeze(b.add(b.select(zero_or_nan, -1, 0), b.select(zero_or_nan, -1, 1)), 1))
