"""Nodes that work on each element alone."""

from ..dtypes import F16, F32, I8, I32, U8
from ..prim.constant import blob_of
from ..schema import schema_op
from ..shapes import broadcast, expect, limit
from ..sizes import Shape
from ..types import Value, dtype, is_encoded, numel, rank, shape
from .node import FLOATS_AND_I32, Clamping, Node, expect_ratio
from .quantized import Grid, QDInt8, element_of, grid_of


class Unary(Node):
    signature = "input: tensor"


class Binary(Node):
    signature = "input: tensor, other: tensor"
    other: Value

    def infer(self) -> Shape:
        return broadcast(shape(self.input), shape(self.other))


class Arithmetic(Binary, Clamping):
    """The runtime applies the output range in a pass of its own."""

    signature = f"{Binary.signature}, {Clamping.RANGE}"


class Sum(Arithmetic):
    takes = FLOATS_AND_I32
    takes_qint8 = True

    def check_grids(self, inputs: list[Grid], result: Grid) -> None:
        for each in inputs:
            expect_ratio("an operand's scale over the result's", each.scale / result.scale, -10, 8)


class Product(Arithmetic):
    takes = FLOATS_AND_I32
    takes_qint8 = True

    def check_grids(self, inputs: list[Grid], result: Grid) -> None:
        ratio = inputs[0].scale * inputs[1].scale / result.scale
        expect_ratio("the product of the operands' scales over the result's", ratio, -16, 8)


class Extremum(Binary):
    takes = FLOATS_AND_I32

    def infer(self) -> Shape:
        # At load, XNNPACK turns this case into a clamp whose bound it reads as a float.
        scalar = any(blob_of(each) and numel(each) == 1 for each in self.operands)
        limit(not (scalar and dtype(self.input) is I32), "an integer bound must not be a one-element constant")
        return super().infer()


@schema_op
class Add(Sum):
    """input + other."""

    name, code = "xnnpack.add", 1
    equals = "aten.add.Tensor"


@schema_op
class Subtract(Sum):
    """input - other."""

    name, code = "xnnpack.subtract", 16
    equals = "aten.sub.Tensor"


@schema_op
class Multiply(Product):
    """input * other."""

    name, code = "xnnpack.multiply", 15
    equals = "aten.mul.Tensor"


@schema_op
class Divide(Arithmetic):
    """input / other."""

    name, code = "xnnpack.divide", 8
    equals = "aten.div.Tensor"


@schema_op
class Minimum(Extremum):
    """The smaller of two elements."""

    name, code = "xnnpack.minimum", 12
    equals = "aten.minimum"


@schema_op
class Maximum(Extremum):
    """The larger of two elements."""

    name, code = "xnnpack.maximum", 26
    equals = "aten.maximum"


@schema_op
class Prelu(Binary):
    """input, times other where input is negative."""

    name, code = "xnnpack.prelu", 31


@schema_op
class Abs(Unary):
    """|x|."""

    name, code = "xnnpack.abs", 30
    takes = FLOATS_AND_I32
    equals = "aten.abs"


@schema_op
class Negate(Unary):
    """-x."""

    name, code = "xnnpack.negate", 27
    equals = "aten.neg"


@schema_op
class Square(Unary):
    """x²."""

    name, code = "xnnpack.square", 28


@schema_op
class Sqrt(Unary):
    """√x."""

    name, code = "xnnpack.sqrt", 22
    equals = "aten.sqrt"


@schema_op
class Rsqrt(Unary):
    """1 / √x; NaN at zero."""

    name, code = "xnnpack.rsqrt", 40
    equals = "aten.rsqrt"


@schema_op
class Exp(Unary):
    """eˣ."""

    name, code = "xnnpack.exp", 44
    equals = "aten.exp"


@schema_op
class Log(Unary):
    """The natural logarithm."""

    name, code = "xnnpack.log", 41
    equals = "aten.log"


@schema_op
class Sin(Unary):
    """The sine."""

    name, code = "xnnpack.sin", 45
    equals = "aten.sin"


@schema_op
class Cos(Unary):
    """The cosine."""

    name, code = "xnnpack.cos", 47
    equals = "aten.cos"


@schema_op
class Tanh(Unary):
    """The hyperbolic tangent."""

    name, code = "xnnpack.tanh", 43
    equals = "aten.tanh"


@schema_op
class Sigmoid(Unary):
    """1 / (1 + e⁻ˣ)."""

    name, code = "xnnpack.sigmoid", 4
    equals = "aten.sigmoid"


@schema_op
class Gelu(Unary):
    """GELU in its exact form."""

    name, code = "xnnpack.gelu", 42


@schema_op
class Hardswish(Unary):
    """x · clamp(x + 3, 0, 6) / 6."""

    name, code = "xnnpack.hardswish", 24
    equals = "aten.hardswish"


@schema_op
class Floor(Unary):
    """Rounds down."""

    name, code = "xnnpack.floor", 17
    equals = "aten.floor"


@schema_op
class Ceil(Unary):
    """Rounds up."""

    name, code = "xnnpack.ceil", 23
    equals = "aten.ceil"


@schema_op
class Copy(Unary):
    """The same elements in another tensor."""

    name, code = "xnnpack.copy", 46
    takes = FLOATS_AND_I32


@schema_op
class ApproxGelu(Unary):
    """GELU in its form with tanh. It needs runtime 1.6."""

    name, code = "xnnpack.approx_gelu", 48

    def runtime_features(self) -> set[str]:
        return {"approx_gelu"}


@schema_op
class Clamp(Unary, Clamping):
    """Limits each element to the output range."""

    name, code = "xnnpack.clamp", 6
    signature = f"input: tensor, {Clamping.RANGE}"
    takes_qint8 = True


@schema_op
class Elu(Node):
    """x, or alpha · (eˣ - 1) where x is negative."""

    name, code = "xnnpack.elu", 29
    signature = "input: tensor, alpha: float = 1.0"
    alpha: float

    def infer(self) -> Shape:
        limit(1e-37 < self.alpha < 1e38, "alpha must be positive and finite")
        return shape(self.input)


@schema_op
class LeakyRelu(Node):
    """x, times the slope where x is negative."""

    name, code = "xnnpack.leaky_relu", 25
    signature = "input: tensor, negative_slope: float"
    negative_slope: float

    def infer(self) -> Shape:
        limit(abs(self.negative_slope) < 1e38, "the slope must be finite")
        return shape(self.input)


@schema_op
class Convert(Unary):
    """A change of element type, which also quantizes and dequantizes. It rounds where torch truncates."""

    name, code = "xnnpack.convert", 18
    takes = FLOATS_AND_I32

    def check_elements(self) -> None:
        source, target = grid_of(self.input), grid_of(self.result)
        if source and target:
            return expect_ratio("the input's scale over the result's", source.scale / target.scale, -8, 7)
        # XNNPACK has no plain 8-bit type, but reads one as quantized with a scale of 1.
        if not (source or (dtype(self.input) in (I8, U8) and not is_encoded(self.input))):
            self.expect_plain(self.input)
        if isinstance(dynamic := element_of(self.result), QDInt8):
            expect(1 <= dynamic.data <= rank(self.input), f"the input does not have {dynamic.data} axes")
        elif not target:
            self.expect_plain(self.result)
        limit((dtype(self.input) is F32) != (dtype(self.result) is F32), "exactly one side must be f32")


@schema_op
class Softmax(Unary):
    """Softmax over the last axis."""

    name, code = "xnnpack.softmax", 3
    takes = (F32, F16)

    def infer(self) -> Shape:
        limit(shape(self.input), "softmax needs an axis")
        return shape(self.input)


NODES = [
    *(Add, Subtract, Multiply, Divide, Minimum, Maximum, Prelu, Abs, Negate, Square, Sqrt, Rsqrt, Exp, Log, Sin, Cos),
    *(Tanh, Sigmoid, Gelu, ApproxGelu, Hardswish, Floor, Ceil, Copy, Clamp, Elu, LeakyRelu, Convert, Softmax),
]
