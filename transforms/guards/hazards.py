"""The numbers on which an op's XNNPACK form differs from torch on some CPU, and no cheap repair exists."""

import math
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from xdsl.ir import Operation

from ...dialects import aten, prim, traits
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F32
from ...dialects.prim.checks import ORDINARY
from ...dialects.prim.constant import blob_of, number_of
from ...dialects.types import Value, dtype, is_encoded, is_tensor, numel, shape
from ..analysis.axes import only_centres
from ..analysis.intervals import SMALLEST_NORMAL, Range
from ..analysis.ranges import MODERATE, PRODUCTS, Lookup

LARGEST_ANGLE = 2.0**20
"""XNNPACK takes whole turns off with 33 bits of 2π, which is right to 1e-5 up to here."""
TINY = 2.0**-100
"""Beside this, the terms that XNNPACK took for zero are below the last bit."""


class Need(Enum):
    ORDINARY = "holds NaN, an infinity or a number of about 1e14 or more"
    NUMBER = "holds NaN"
    SMALL_ANGLE = "holds an angle beyond 1e6"
    NOT_TINY = "holds a number that may have been rounded to zero"

    def is_met(self, x: Range) -> bool:
        match self:
            case Need.ORDINARY:
                return x.is_within(MODERATE)
            case Need.NUMBER:
                return not x.nan
            case Need.SMALL_ANGLE:
                return x.magnitude <= LARGEST_ANGLE
            case Need.NOT_TINY:
                return x.least >= SMALLEST_NORMAL

    def narrowed(self, x: Range) -> Range:
        """What is left of a range once the check has passed."""
        if self is Need.NOT_TINY:
            return Range(max(x.low, TINY) if x.low >= 0 else x.low, x.high, False, TINY)
        limit = {Need.ORDINARY: ORDINARY, Need.SMALL_ANGLE: LARGEST_ANGLE}.get(self, math.inf)
        return x.clamp(-limit, limit)._replace(nan=False)


class Check(NamedTuple):
    value: Value
    need: Need
    op: Operation
    """The op that has the need."""


_STEEP = 2.0**80
_MAGNIFIERS = ("aten.log", "aten.log2", "aten.log10", "aten.logit", "aten.rsqrt")
_NEEDS = {
    # With SME a product turns NaN into -inf. Winograd's tiles and a depthwise kernel's spare taps spread infinities.
    **dict.fromkeys(PRODUCTS, Need.ORDINARY),
    # On x86 average pooling turns NaN into -inf. Resizing subtracts neighbours, so infinities give NaN.
    **dict.fromkeys(("aten.avg_pool2d", "aten.upsample_bilinear2d.vec"), Need.ORDINARY),
    # On x86 a maximum drops NaN, and so does the runtime's own pooling.
    **dict.fromkeys(("aten.max_pool2d", "aten.max_pool2d_with_indices", "aten.amax"), Need.NUMBER),
    # No integer stands for NaN, and no scale suits an infinity.
    prim.Quantize.name: Need.NUMBER,
    prim.ChooseQparams.name: Need.ORDINARY,
    **dict.fromkeys(("aten.sin", "aten.cos"), Need.SMALL_ANGLE),
    # XNNPACK reads and writes subnormal numbers as zero, and these ops would make much of the difference.
    **dict.fromkeys((*_MAGNIFIERS, "aten.div.Tensor", "aten.pow.Tensor_Scalar"), Need.NOT_TINY),
}
_MAY_UNDERFLOW = ("aten.exp", "aten.sigmoid", "aten._softmax")
_SCALES = frozenset(
    f"aten.{name}" for name in ("mul.Tensor", "div.Tensor", "sqrt", "abs", "neg", "clamp", "where.self")
)
_ADDS = ("aten.add.Tensor", "aten.sum.dim_IntList", "aten.mean.dim", "aten.maximum", "aten.amax", "aten.cat")


def need_of(op: Operation) -> Need | None:
    """A mean that centres is summed in shares, whose zeros would turn an infinity into NaN."""
    return Need.ORDINARY if isinstance(op, aten.MeanDim) and only_centres(op) else _NEEDS.get(op.name)


def is_computed_in_f32(x: Value) -> bool:
    return is_tensor(x) and not is_encoded(x) and dtype(x) is F32 and 0 not in shape(x)


def unmet(op: Operation, of: Lookup) -> Iterator[Check]:
    """The checks without which the op may go wrong."""
    if (x := _scaled_up(op)) and is_computed_in_f32(x) and not Need.NOT_TINY.is_met(of(x)):
        yield Check(x, Need.NOT_TINY, op)
    need = need_of(op)
    if need is None or (isinstance(op, aten.PowTensorScalar) and of(op.argument("exponent")).low >= 0.5):
        return
    operands = op.operands if op.name in PRODUCTS else [op.operands[isinstance(op, aten.DivTensor)]]
    for x in operands:
        if is_computed_in_f32(x) and not need.is_met(of(x)):
            yield Check(x, need, op)


def _scaled_up(op: Operation) -> Value | None:
    """The tensor that a constant makes so much larger that its subnormal numbers would count."""
    if not isinstance(op, aten.MulTensor | aten.DivTensor):
        return None
    x, constant = (op.other, op.input) if op.commutes and blob_of(op.input) else op.operands
    number = number_of(constant) if numel(constant) == 1 else None
    is_steep = number and (number if op.commutes else 1 / number) >= _STEEP
    return x if is_steep else None


def underflowing(check: Check, of: Lookup) -> set[Operation]:
    """The ops in which a tiny operand may have become zero: back to where the numbers were still of a usual size."""
    found: set[Operation] = set()
    pending = [check.value]
    while pending:
        x = pending.pop()
        op = x.owner
        if not (isinstance(op, AtenOp) and op.parent is check.op.parent and is_computed_in_f32(x)):
            continue
        operands = [each for each in op.operands if is_computed_in_f32(each)]
        adds_sizes = op.name in _ADDS and all(of(each).low >= 0 for each in operands)
        passes_on = adds_sizes or op.name in _SCALES or _moves(op)
        if op not in found and (passes_on or op.name in _MAY_UNDERFLOW) and of(x).least < TINY:
            found.add(op)
            pending += operands if passes_on else ()
    return found


def _moves(op: AtenOp) -> bool:
    return isinstance(op, aten.Expand | aten.Gather | aten.IndexSelect) or op.has_trait(traits.Selects)


def tests_for_special_values(op: Operation) -> bool:
    if not (isinstance(op, AtenOp) and op.has_trait(traits.Predicate) and dtype(op.input).is_float):
        return False
    other = op.arguments().get("other")
    return other is None or other is op.input or _is_special(other, op.input)


def fills_in_special_values(op: Operation) -> bool:
    return isinstance(op, aten.WhereSelf) and (_is_special(op.self, op.other) or _is_special(op.other, op.self))


def _is_special(fill: Value | float, beside: Value) -> bool:
    number = fill if isinstance(fill, int | float) else number_of(fill)
    return isinstance(number, float) and not math.isfinite(number) and blob_of(beside) is None
