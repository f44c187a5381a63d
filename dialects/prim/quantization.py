"""The prim ops that quantize: real = (integer - zero_point) · scale.

A scale or zero point is a number, or a tensor with the rank of the data. Along each axis it has one entry for each of
a number of equal blocks, so [N, 1] on [N, K] is per channel and [N, K / 32] is per group of 32.
"""

from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from ..dtypes import F32, INTEGER
from ..schema import SchemaOp, schema_op
from ..shapes import agree, expect
from ..sizes import Dim, Shape, differ
from ..types import Value, dtype, is_tensor, shape


def _expect_blocks(name: str, counts: Shape, dims: Shape) -> None:
    def divides(count: Dim, size: Dim) -> bool:
        return isinstance(count, int) and isinstance(size, int) and count > 0 and size % count == 0

    fits = len(counts) == len(dims) and all(n == 1 or not differ(n, d) or divides(n, d) for n, d in zip(counts, dims))
    expect(fits, f"a {name} of shape {list(counts)} does not divide {list(dims)} into blocks")


class Affine(SchemaOp):
    """An op that maps between real numbers and the integers that stand for them."""

    scale: Any
    zero_point: Any

    def check_mapping(self, real: Value, integers: Value) -> None:
        expect(dtype(real) is F32, "the real side must be f32")
        expect(dtype(integers).category == INTEGER, "the quantized side must be an integer tensor")
        expect(agree(shape(real), shape(integers)), "the result must have the shape of the input")
        for name, given in (("scale", self.scale), ("zero point", self.zero_point)):
            if isinstance(given, SSAValue) and is_tensor(given):
                _expect_blocks(name, shape(given), shape(real))
            else:
                expect(type(given) in (int, float), f"the {name} must be a number or a tensor")
        if isinstance(self.scale, SSAValue) and isinstance(self.zero_point, SSAValue):
            expect(agree(shape(self.scale), shape(self.zero_point)), "scale and zero point must have one shape")


@schema_op
class Quantize(Affine):
    """round(input / scale) + zero_point, limited to [quant_min, quant_max] or else to the result's type."""

    name = "prim.quantize"
    signature = "input: tensor, scale: any, zero_point: any = 0, quant_min: int? = None, quant_max: int? = None"
    quant_min: int | None
    quant_max: int | None

    @property
    def limits(self) -> tuple[int, int]:
        whole = np.iinfo(dtype(self.result).numpy)
        low, high = self.quant_min, self.quant_max
        return whole.min if low is None else low, whole.max if high is None else high

    def check(self) -> None:
        expect(len(self.results) == 1, "the op has one result")
        self.check_mapping(self.input, self.result)
        whole, (low, high) = np.iinfo(dtype(self.result).numpy), self.limits
        expect(whole.min <= low <= high <= whole.max, f"[{low}, {high}] is not a range of {dtype(self.result)}")


@schema_op
class Dequantize(Affine):
    """(input - zero_point) · scale, in f32."""

    name = "prim.dequantize"
    signature = "input: tensor, scale: any, zero_point: any = 0"

    def check(self) -> None:
        expect(len(self.results) == 1, "the op has one result")
        self.check_mapping(self.result, self.input)


@schema_op
class ChooseQparams(SchemaOp):
    """The scale and zero point, both f32, that fit each block and 0 into the range. Their shape gives the blocks."""

    name = "prim.choose_qparams"
    signature = "input: tensor, quant_min: int, quant_max: int, eps: float, symmetric: bool = False"
    quant_min: int
    quant_max: int
    eps: float
    symmetric: bool

    def check(self) -> None:
        same = len(self.results) == 2 and self.results[0].type == self.results[1].type
        expect(same, "the results are a scale and a zero point of one type")
        expect(dtype(self.input) is dtype(self.result) is F32, "the input and the results must be f32")
        expect(self.quant_min < self.quant_max, "quant_min must be below quant_max")
        _expect_blocks("scale", shape(self.result), shape(self.input))


def blocked(dims: Shape, counts: Shape) -> tuple[Shape, Shape]:
    """Shapes for the data and for its scales in which the scales broadcast. Only an axis in groups is split."""
    data: list[Any] = []
    scales: list[Any] = []
    for size, count in zip(dims, counts):
        grouped = count != 1 and differ(count, size)
        data += [count, size // count] if grouped else [size]
        scales += [count, 1] if grouped else [count]
    return tuple(data), tuple(scales)
