"""The range of an op's result, from the ranges of its operands.

Bounds would grow past f32 within a few layers, although no real activation does. So one thing is assumed rather than
proved: on moderate operands a layer, a norm or a cast to f16 does not overflow, and gives ordinary numbers.
"""

import math
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects import aten, prim, traits
from ...dialects.aten import AtenOp
from ...dialects.constants import sidecar
from ...dialects.constants.blob import Array, Blob
from ...dialects.dtypes import BOOL, F16, F32, INTEGER, DType
from ...dialects.prim.checks import NOT_NEGATIVE, OF_ATTENTION, ORDINARY
from ...dialects.prim.constant import blob_of
from ...dialects.sizes import bounds, may_be_empty_by_data, product
from ...dialects.types import BoolType, IntType, Value, axis, dtype, is_encoded, is_tensor, members, rank, shape
from ..rewrite import producer
from .axes import reduced_axes
from .intervals import UNKNOWN, Range, exactly, rounded, within
from .weights import LARGEST_HALF

MODERATE = 2.0**99
"""What a layer takes: a product of two ordinary numbers, as in a gated unit, but not a mask of -1e30."""
PRODUCTS = frozenset(("aten.linear", "aten.matmul", *aten.having(traits.Convolution)))

Lookup = Callable[[Any], Range]
"""The range of a value, or of a number."""
Rule = Callable[[Any, Lookup], Range]

_RULES: dict[str, Rule] = {}
_FALSE, _TRUE, _EITHER = exactly(0), exactly(1), Range(0, 1, False, 1)
_FEW_ELEMENTS = 1 << 16
_LARGEST_EXPONENT = 100.0


class Ranges:
    """The ranges of values, which the user fills in program order through `visit`, and may narrow."""

    def __init__(self) -> None:
        self.known: dict[Value, Range] = {}
        self._blobs: dict[Blob, Range] = {}

    def __call__(self, x: Value | float) -> Range:
        if not isinstance(x, SSAValue):
            return exactly(x)
        if found := self.known.get(x):
            return found
        if blob := blob_of(x):
            if blob not in self._blobs:
                is_hidden = isinstance(blob, sidecar.Elided) or is_encoded(x)
                self._blobs[blob] = within(ORDINARY) if is_hidden else of_array(blob.array())
            return self._blobs[blob]
        return _of_type(x)

    def visit(self, op: Operation) -> None:
        if op.name in _RULES:
            self.known[op.results[0]] = _result(op, self)


def of_array(array: Array) -> Range:
    """A large array is read once, for its magnitude alone."""
    if array.dtype.kind == "c":
        return UNKNOWN
    if not array.size:
        return _FALSE
    flat = array.ravel("K")
    with np.errstate(all="ignore"):
        if flat.size > _FEW_ELEMENTS and flat.dtype.kind not in "biu" and (limit := _magnitude(flat)) < ORDINARY:
            return within(limit)
        if flat.dtype.kind in "biu":
            return rounded(float(flat.min()), float(flat.max()), False, 1)
        flat = flat if flat.itemsize >= 4 else flat.astype(np.float32)
        low, high, sizes = float(flat.min()), float(flat.max()), np.abs(flat)
        return rounded(low, high, math.isnan(low), float(sizes.min(initial=math.inf, where=sizes > 0)))


def _magnitude(flat: Array) -> float:
    if flat.itemsize != 2:
        return 2 * math.sqrt(np.dot(flat, flat))
    # numpy is slow on halves, whose bits are in the order of their magnitudes, with NaN last.
    bits = max(int(flat.view(np.int16).max()), int(flat.view(np.uint16).max()) - 0x8000, 0)
    return float(np.array(bits, np.uint16).view(flat.dtype))


def _of_type(value: Value) -> Range:
    if isinstance(value.type, IntType):
        low, high = (-math.inf, math.inf) if value.type.data is None else bounds(value.type.data)
        return rounded(max(low, -(2.0**63)), min(high, 2.0**63), False, 1)
    if isinstance(value.type, BoolType):
        return _EITHER
    return _of_dtype(dtype(value)) if is_tensor(value) and not is_encoded(value) else UNKNOWN


def _of_dtype(element: DType) -> Range:
    if element.category == INTEGER:
        limits = np.iinfo(element.numpy)
        return rounded(limits.min, limits.max, False, 1)
    return _EITHER if element is BOOL else UNKNOWN


def _result(op: Any, of: Lookup) -> Range:
    """Of several results, the first. Integers that may wrap around can be any."""
    first = members(op.results[0].type)[0]
    if not is_tensor(first) or is_encoded(first):
        return UNKNOWN
    found, element = _RULES[op.name](op, of), dtype(first)
    if element is F16 and found.magnitude > LARGEST_HALF:
        return found.clamp(-LARGEST_HALF, LARGEST_HALF) if found.is_within(MODERATE) else UNKNOWN
    if element.is_float:
        return found
    limits = _of_dtype(element)
    if found.nan or not limits.low <= found.low <= found.high <= limits.high or limits is UNKNOWN:
        return limits
    return Range(math.floor(found.low), math.ceil(found.high), False, 1)


def _rule(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        for name in names:
            _RULES[name if name.startswith(("aten.", "prim.")) else aten.OPS[name].name] = rule
        return rule

    return register


def _joined(ranges: Iterable[Range]) -> Range:
    return reduce(Range.join, ranges)


# Movement


@_rule(*aten.having(traits.Selects), *aten.having(traits.Reshape), *aten.having(traits.Overlaps))
@_rule("embedding", "index.Tensor", "index_select", "gather", "masked_select", "select.int", "diagonal", "flip", "roll")
@_rule("repeat", "clone", "alias", "amax", "amin", "max.dim", "min.dim", "topk", "max_pool2d_with_indices")
@_rule("upsample_nearest2d.vec", *(f"{mode}_pad{n}d" for mode in ("reflection", "replication") for n in (1, 2, 3)))
def _picks(op: AtenOp, of: Lookup) -> Range:
    return of(op.input)


@_rule(prim.GetItem.name)
def _member(op: prim.GetItem, of: Lookup) -> Range:
    return of(op.input) if op.argument("index") == 0 else UNKNOWN


@_rule("cat", "slice_scatter")
def _joins(op: AtenOp, of: Lookup) -> Range:
    return _joined(of(each) for each in op.operands if is_tensor(each))


@_rule("index_put", "scatter.src", "scatter_add")
def _updates(op: AtenOp, of: Lookup) -> Range:
    new = op.values if isinstance(op, aten.IndexPut) else op.src
    adds = isinstance(op, aten.ScatterAdd) or getattr(op, "accumulate", False)
    return of(op.input).join(of(op.input).add(of(new).total(2.0**31)) if adds else of(new))


@_rule("constant_pad_nd", "scatter.value", "tril")
def _fills(op: AtenOp, of: Lookup) -> Range:
    return of(op.input).join(of(op.arguments().get("value", 0)))


@_rule("where.self")
def _where(op: AtenOp, of: Lookup) -> Range:
    condition = of(op.condition)
    return of(op.self) if condition.low else of(op.self).join(of(op.other)) if condition.high else of(op.other)


@_rule("full", "scalar_tensor")
def _one_number(op: AtenOp, of: Lookup) -> Range:
    return of(op.argument("fill_value" if isinstance(op, aten.Full) else "s"))


@_rule("arange.start_step")
def _arange(op: AtenOp, of: Lookup) -> Range:
    start, end, step = (of(op.argument(name)) for name in ("start", "end", "step"))
    return start.join(end)._replace(gap=start.add(step).gap)


@_rule("rand", "randn", prim.Dequantize.name)
def _ordinary(op: Operation, of: Lookup) -> Range:
    return Range(0, 1, False, 2.0**-53) if isinstance(op, aten.Rand) else within(ORDINARY)


# Arithmetic


@_rule("_to_copy")
def _cast(op: AtenOp, of: Lookup) -> Range:
    return _negation(_relation("eq", of(op.input), _FALSE)) if dtype(op.result) is BOOL else of(op.input)


@_rule("add.Tensor", "sub.Tensor")
def _sum_or_difference(op: AtenOp, of: Lookup) -> Range:
    if op.argument("alpha") != 1:
        return UNKNOWN
    found = of(op.input).add(of(op.other) if isinstance(op, aten.AddTensor) else of(op.other).negate())
    if NOT_NEGATIVE in op.attributes:
        return found._replace(low=0.0)
    return found._replace(high=0.0) if _maximum_subtracted(op.result) else found


def _maximum_subtracted(x: Value) -> AtenOp | None:
    """The amax, if x is some tensor less its own."""
    difference = producer(x, "aten.sub.Tensor")
    top = producer(difference.other, "aten.amax") if difference else None
    return top if top and top.input is difference.input and top.keepdim else None


@_rule("mul.Tensor", "div.Tensor")
def _product_or_quotient(op: AtenOp, of: Lookup) -> Range:
    if isinstance(op, aten.DivTensor):
        found = of(op.input).multiply(of(op.other).reciprocal())
        is_norm = _has_root(op.other, "aten.sqrt")
    else:
        found = of(op.input).square() if op.input is op.other else of(op.input).multiply(of(op.other))
        is_norm = any(_has_root(each, "aten.rsqrt") for each in op.operands)
    return found.clamp(-ORDINARY, ORDINARY) if is_norm and found.is_within(MODERATE) else found


def _has_root(x: Value, root: str, depth: int = 2) -> bool:
    step = producer(x, "aten.view", "aten.expand", "aten.clamp", "aten.add.Tensor", "aten.mul.Tensor")
    return bool(producer(x, root) or (step and depth and _has_root(step.input, root, depth - 1)))


@_rule("maximum", "minimum")
def _extreme(op: AtenOp, of: Lookup) -> Range:
    return (Range.maximum if isinstance(op, aten.Maximum) else Range.minimum)(of(op.input), of(op.other))


@_rule("clamp")
def _clamp(op: AtenOp, of: Lookup) -> Range:
    low, high = op.argument("min"), op.argument("max")
    found = of(op.input) if low is None else of(op.input).maximum(of(low))
    return found if high is None else found.minimum(of(high))


@_rule("leaky_relu", "prelu")
def _leaky(op: AtenOp, of: Lookup) -> Range:
    slope = op.weight if isinstance(op, aten.Prelu) else op.argument("negative_slope")
    return of(op.input).join(of(op.input).multiply(of(slope)))


@_rule("elu")
def _elu(op: AtenOp, of: Lookup) -> Range:
    alpha, *scales = (op.argument(name) for name in ("alpha", "scale", "input_scale"))
    x, is_plain = of(op.input), scales == [1, 1] and of(alpha).low > 0
    return x.apply(lambda each: each if each > 0 else of(alpha).high * math.expm1(each)) if is_plain else UNKNOWN


@_rule("fmod.Tensor", "fmod.Scalar", "remainder.Tensor", "remainder.Scalar")
def _remainder(op: AtenOp, of: Lookup) -> Range:
    divisor = of(op.argument("other"))
    return within(divisor.magnitude) if of(op.input).is_within(MODERATE) and not divisor.has_zero else UNKNOWN


@_rule("pow.Tensor_Scalar", "pow.Scalar")
def _power(op: AtenOp, of: Lookup) -> Range:
    base, exponent = of(op.argument("self")), of(op.argument("exponent"))
    found = _exp(_log(base.absolute()).multiply(exponent)).multiply(Range(0.999, 1.001, False))  # log's rounding
    return found if base.low >= 0 else found.join(found.negate())._replace(nan=True)


def _exp(x: Range) -> Range:
    return x.apply(lambda each: math.exp(min(each, _LARGEST_EXPONENT)))


def _log(x: Range) -> Range:
    return x.apply(lambda each: math.log(each) if each else -math.inf, 0.0)


def _sqrt(x: Range) -> Range:
    return x.apply(math.sqrt, 0.0)._replace(gap=math.sqrt(x.least) if x.least >= 2.0**-120 else 0.0)


def _gated(x: Range) -> Range:
    """x times a factor in [0, 1] that goes to 0 with it."""
    return Range(max(min(x.low, 0), -1.0), max(x.high, 0), x.nan or x.magnitude == math.inf)


def _periodic(x: Range) -> Range:
    return Range(-1, 1, x.nan or x.magnitude == math.inf)


def _whole(x: Range) -> Range:
    return x.join(x.add(within(1)))._replace(low=max(x.low - 1, 0) if x.low >= 0 else x.low - 1, gap=1)


_FUNCTIONS: dict[str, Callable[[Range], Range]] = {
    "neg": Range.negate,
    "abs": Range.absolute,
    "exp": _exp,
    "log": _log,
    "sqrt": _sqrt,
    "rsqrt": lambda x: _sqrt(x).reciprocal(),
    "sigmoid": lambda x: _exp(x.negate()).add(_TRUE).reciprocal(),
    "tanh": lambda x: x.apply(math.tanh),
    "erf": lambda x: x.apply(math.erf),
    "atan": lambda x: x.apply(math.atan),
    "asinh": lambda x: x.apply(math.asinh),
    "sign": lambda x: Range(-1, 1, False, 1),
    "softshrink": lambda x: x.join(_FALSE)._replace(gap=0.0),
    **dict.fromkeys(("gelu", "hardswish"), _gated),
    **dict.fromkeys(("sin", "cos"), _periodic),
    **dict.fromkeys(("floor", "ceil", "round", "trunc"), _whole),
}


@_rule(*_FUNCTIONS)
def _function(op: AtenOp, of: Lookup) -> Range:
    return _FUNCTIONS[op.family](of(op.input))


# Masks


@_rule(*(f"{name}.{form}" for name in ("eq", "ne", "lt", "le", "gt", "ge") for form in ("Tensor", "Scalar")))
def _comparison(op: AtenOp, of: Lookup) -> Range:
    left, right = of(op.input), of(op.argument("other"))
    if op.family in ("eq", "ne"):
        return _relation("eq", left, right) if op.family == "eq" else _negation(_relation("eq", left, right))
    return _relation(op.family, left, right) if op.family[0] == "l" else _relation(f"l{op.family[1]}", right, left)


def _relation(name: str, left: Range, right: Range) -> Range:
    """eq, lt or le. Bounds from 2²⁴ on may have been rounded, and decide nothing."""
    if left.nan or right.nan or min(left.magnitude, right.magnitude) >= 2.0**24:
        return _EITHER
    if name == "eq":
        is_apart = left.high < right.low or right.high < left.low
        return _FALSE if is_apart else _TRUE if left.low == left.high == right.low == right.high else _EITHER
    if name == "lt":
        return _negation(_relation("le", right, left))
    return _TRUE if left.high <= right.low else _FALSE if left.low > right.high else _EITHER


def _negation(x: Range) -> Range:
    return Range(1 - x.high, 1 - x.low, False, 1)


@_rule("logical_not", "bitwise_not", "logical_and", "logical_or")
def _logic(op: AtenOp, of: Lookup) -> Range:
    if any(dtype(each) is not BOOL for each in op.operands):
        return UNKNOWN
    if len(op.operands) == 1:
        return _negation(of(op.input))
    return (Range.minimum if isinstance(op, aten.LogicalAnd) else Range.maximum)(of(op.input), of(op.other))


@_rule("_softmax")
def _softmax(op: AtenOp, of: Lookup) -> Range:
    x = of(op.input)
    return Range(0, 1, x.nan or x.high == math.inf or may_hide_a_row(op, of))


def may_hide_a_row(softmax: AtenOp, of: Lookup) -> bool:
    """Whether a whole row can be -inf. It cannot if the first key is always shown, as under a causal mask."""
    if of(softmax.input).low > -math.inf or OF_ATTENTION in softmax.attributes:
        return False
    is_last = rank(softmax.input) and axis(softmax.dim, rank(softmax.input)) == rank(softmax.input) - 1
    return not is_last or _first_column(softmax.input, of).low == -math.inf


def _first_column(x: Value | float, of: Lookup, depth: int = 12) -> Range:
    """The range of the elements at position 0 of the last axis."""
    if not (isinstance(x, SSAValue) and is_tensor(x) and rank(x) and depth) or shape(x)[-1] == 1:
        return of(x)
    if blob := blob_of(x):
        return of_array(blob.array()[..., :1])
    op = x.owner
    if isinstance(op, aten.ArangeStartStep):
        return of(op.argument("start"))
    if isinstance(op, AtenOp) and _keeps_first_column(op):
        return _first_column(op.input, of, depth - 1)
    if isinstance(op, AtenOp) and op.has_trait(traits.Elementwise) and op.name in _RULES:
        return _result(op, lambda each: _first_column(each, of, depth - 1))
    return of(x)


def _keeps_first_column(op: AtenOp) -> bool:
    if isinstance(op, aten.SliceTensor):
        return axis(op.dim, rank(op.input)) != rank(op.input) - 1 or op.argument("start") in (None, 0)
    if isinstance(op, aten.IndexSelect):
        return axis(op.dim, rank(op.input)) != rank(op.input) - 1
    if isinstance(op, aten.IndexTensor):
        return len(op.indices) < rank(op.input)
    if isinstance(op, aten.Tril):
        return isinstance(diagonal := op.argument("diagonal"), int) and diagonal >= 0
    return isinstance(op, aten.Expand) or (isinstance(op, aten.View) and shape(op.input)[-1:] == shape(op.result)[-1:])


# Sums and layers


@_rule("sum.dim_IntList", "mean.dim", "cumsum")
def _total(op: AtenOp, of: Lookup) -> Range:
    axes = [op.dim] * bool(rank(op.input)) if isinstance(op, aten.Cumsum) else reduced_axes(op)
    x, count = of(op.input), product(shape(op.input)[each] for each in axes)
    fewest, most = bounds(count)
    found = x.total(max(most, 1))
    if isinstance(op, aten.MeanDim):
        return Range(x.low, x.high, found.nan or may_be_empty_by_data(count), found.gap / max(most, 1))
    powers = producer(op.input, "aten.exp") if isinstance(op, aten.SumDimIntList) else None
    if (top := powers and _maximum_subtracted(powers.input)) and reduced_axes(top) == axes:
        found = found._replace(low=1.0)  # the largest term is exp(0)
    return found if fewest else found.join(_FALSE)


@_rule("avg_pool2d", "adaptive_avg_pool2d", "upsample_bilinear2d.vec", "_upsample_bilinear2d_aa")
def _average(op: AtenOp, of: Lookup) -> Range:
    x = of(op.input)
    if not x.is_within(MODERATE):
        return UNKNOWN
    found = x.join(_FALSE)._replace(gap=0.0)
    return found.total(2.0**20) if getattr(op, "divisor_override", None) else found


@_rule(*PRODUCTS, "grid_sampler_2d", "_log_softmax")
def _layer(op: AtenOp, of: Lookup) -> Range:
    operands = [of(each) for each in op.operands if is_tensor(each)]
    return within(ORDINARY) if dtype(op.result) is F32 and all(x.is_within(MODERATE) for x in operands) else UNKNOWN
