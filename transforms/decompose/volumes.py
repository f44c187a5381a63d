"""3-D convolution and pooling from 2-D ops, and 1-D pooling as 2-D. The runtime has only those."""

from ...dialects import aten, traits
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F64
from ...dialects.sizes import Shape
from ...dialects.types import Value, dtype, shape, with_shape
from ..analysis import geometry
from ..analysis.geometry import Geometry
from ..rewrite import Patterns, Rewriter, matched

patterns = Patterns()


@patterns.on(traits.Convolution)
def conv3d_as_conv2d(op: AtenOp, b: Rewriter) -> Value:
    """Output depth joins the batch, and the kernel's depth joins the input channels."""
    g = geometry.of_convolution(op)
    matched(g.count == 3)
    x, weight = b.with_rank(op.input, 5), op.weight
    *_, channels, depth, height, width = shape(op.result)
    if g.transposed:
        x, step = _spread_along_depth(b, x, g), 1
        weight = b.move_axis(b.take(weight, 2, range(g.kernel[0] - 1, -1, -1)), 2, 1)
        weight = b.merge_axes(weight, 0, 1)
    else:
        x, step = b.pad(x, {2: (g.before[0], g.after[0])}), g.stride[0]
        x = b.pad(x, {dim: (0, g.after[dim - 2] - g.before[dim - 2]) for dim in (3, 4)})
        weight = b.merge_axes(weight, 1, 2)
    taps = b.stack([b.narrow(x, 2, tap * g.dilation[0], depth, step) for tap in range(g.kernel[0])], 2)
    images = b.merge_axes(b.merge_axes(b.move_axis(taps, 3, 1), 2, 3), 0, 1)
    type = with_shape(x, (shape(images)[0], channels, height, width))
    planes = (g.stride[1:], g.before[1:], g.dilation[1:], g.transposed, g.output_padding[1:], g.groups)
    result = b.aten("convolution", type, images, weight, op.bias, *planes)
    return b.reshape(b.move_axis(b.split_axis(result, 0, shape(x)[0], depth), 1, 2), shape(op.result))


def _spread_along_depth(b: Rewriter, x: Value, g: Geometry) -> Value:
    """A transposed convolution is a plain one, with a flipped kernel, over an input with zeros between its elements."""
    spread = b.merge_axes(b.pad(b.unsqueeze(x, 3), {3: (0, g.stride[0] - 1)}), 2, 3)
    before = g.reach(0) - 1 - g.before[0]
    after = before + g.output_padding[0] - (g.stride[0] - 1)
    dims = (*shape(spread)[:2], shape(spread)[2] + before + after, *shape(spread)[3:])
    return b.aten("constant_pad_nd", with_shape(x, dims), spread, [0, 0, 0, 0, before, after])


def _pool2d(b: Rewriter, op: AtenOp, x: Value, size: Shape, g: Geometry, axes: tuple[int | None, ...]) -> Value:
    """The 2-D form of `op` over the last two axes of x. `axes` names the op's axis for each, or None to skip it."""

    def pick(values: tuple[int, ...], otherwise: int) -> list[int]:
        return [otherwise if each is None else values[each] for each in axes]

    arguments = {"kernel_size": pick(g.kernel, 1), "stride": pick(g.stride, 1), "padding": pick(g.before, 0)}
    if isinstance(op, aten.MaxPool1d | aten.MaxPool3d):
        form, extra = aten.MaxPool2d, {"dilation": pick(g.dilation, 1)}
    else:
        summed = getattr(op, "divisor_override", None) is not None
        form = aten.AvgPool2d
        extra = {"count_include_pad": op.count_include_pad, "divisor_override": 1 if summed else None}
    type = with_shape(x, (*shape(x)[:-2], *size))
    return b.aten(form, type, x, ceil_mode=op.ceil_mode, **arguments, **extra)


@patterns.on("aten.max_pool1d", "aten.avg_pool1d")
def pool1d_as_pool2d(op: AtenOp, b: Rewriter) -> Value:
    pooled = _pool2d(b, op, b.unsqueeze(op.input, -2), (1, shape(op.result)[-1]), geometry.of_pooling(op), (None, 0))
    return b.reshape(pooled, shape(op.result))


@patterns.on("aten.avg_pool3d")
def integer_mean_from_sums(op: AtenOp, b: Rewriter) -> Value:
    """Integers are divided once. A window's divisor is its sum of ones over its mean of ones."""
    matched(not dtype(op.input).is_float and op.divisor_override != 1)

    def pooled(x: Value, divisor: int | None) -> Value:
        type = with_shape(x, (*shape(x)[:-3], *shape(op.result)[-3:]))
        return b.aten("avg_pool3d", type, **{**op.arguments(), "self": x, "divisor_override": divisor})

    ones = b.full((1, *shape(op.input)[-3:]), 1, F64)
    counts = op.divisor_override or b.unary("round", b.div(pooled(ones, 1), pooled(ones, None)))
    return b.aten("div.Tensor_mode", op.result.type, pooled(op.input, 1), b.tensor(counts, dtype(op.input)), "trunc")


@patterns.on("aten.max_pool3d", "aten.avg_pool3d")
def pool3d_as_two_pool2d(op: AtenOp, b: Rewriter) -> Value:
    """Over each plane, and then along depth. Maxima and the divisors of means both separate by axis."""
    g, x = geometry.of_pooling(op), b.with_rank(op.input, 5)
    (batch, channels, depth), (out_depth, height, width) = shape(x)[:3], shape(op.result)[-3:]
    planes = _pool2d(b, op, b.merge_axes(b.move_axis(x, 2, 1), 0, 1), (height, width), g, (1, 2))
    columns = b.move_axis(b.reshape(planes, (batch, depth, channels, height * width)), 1, 2)
    result = _pool2d(b, op, columns, (out_depth, height * width), g, (0, None))
    divisor = getattr(op, "divisor_override", None)
    return b.reshape(result if divisor in (None, 1) else b.div(result, float(divisor)), shape(op.result))
