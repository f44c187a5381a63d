"""Nodes that work on each element alone."""

from typing import Any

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


def _node(base: type[Any], name: str, code: int, doc: str, **fields: Any) -> Any:
    class_name = name.title().replace("_", "")
    node: Any = type(class_name, (base,), {"name": f"xnnpack.{name}", "code": code, "__doc__": doc, **fields})
    return schema_op(node)


Add: type[Arithmetic] = _node(Sum, "add", 1, "input + other.", equals="aten.add.Tensor")
Subtract: type[Arithmetic] = _node(Sum, "subtract", 16, "input - other.", equals="aten.sub.Tensor")
Multiply: type[Arithmetic] = _node(Product, "multiply", 15, "input * other.", equals="aten.mul.Tensor")
Divide: type[Arithmetic] = _node(Arithmetic, "divide", 8, "input / other.", equals="aten.div.Tensor")
Minimum: type[Extremum] = _node(Extremum, "minimum", 12, "The smaller of two elements.", equals="aten.minimum")
Maximum: type[Extremum] = _node(Extremum, "maximum", 26, "The larger of two elements.", equals="aten.maximum")
Prelu: type[Binary] = _node(Binary, "prelu", 31, "input, times other where input is negative.")

Abs: type[Unary] = _node(Unary, "abs", 30, "|x|.", takes=FLOATS_AND_I32, equals="aten.abs")
Negate: type[Unary] = _node(Unary, "negate", 27, "-x.", equals="aten.neg")
Square: type[Unary] = _node(Unary, "square", 28, "x².")
Sqrt: type[Unary] = _node(Unary, "sqrt", 22, "√x.", equals="aten.sqrt")
Rsqrt: type[Unary] = _node(Unary, "rsqrt", 40, "1 / √x; NaN at zero.", equals="aten.rsqrt")
Exp: type[Unary] = _node(Unary, "exp", 44, "eˣ.", equals="aten.exp")
Log: type[Unary] = _node(Unary, "log", 41, "The natural logarithm.", equals="aten.log")
Sin: type[Unary] = _node(Unary, "sin", 45, "The sine.", equals="aten.sin")
Cos: type[Unary] = _node(Unary, "cos", 47, "The cosine.", equals="aten.cos")
Tanh: type[Unary] = _node(Unary, "tanh", 43, "The hyperbolic tangent.", equals="aten.tanh")
Sigmoid: type[Unary] = _node(Unary, "sigmoid", 4, "1 / (1 + e⁻ˣ).", equals="aten.sigmoid")
Gelu: type[Unary] = _node(Unary, "gelu", 42, "GELU in its exact form.")
Hardswish: type[Unary] = _node(Unary, "hardswish", 24, "x · clamp(x + 3, 0, 6) / 6.", equals="aten.hardswish")
Floor: type[Unary] = _node(Unary, "floor", 17, "Rounds down.", equals="aten.floor")
Ceil: type[Unary] = _node(Unary, "ceil", 23, "Rounds up.", equals="aten.ceil")
Copy: type[Unary] = _node(Unary, "copy", 46, "The same elements in another tensor.", takes=FLOATS_AND_I32)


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
