"""Complex arithmetic, on pairs of reals. Each op leaves a view_as_complex behind, which the next one cancels."""

from ...dialects import aten, traits
from ...dialects.aten import AtenOp
from ...dialects.dtypes import C64, COMPLEX, F32, F64
from ...dialects.types import Value, axis, dtype, rank, shape, tensor_type, with_shape
from ..analysis.axes import order
from ..rewrite import Patterns, Rewriter, matched, producer

patterns = Patterns()


def _require_complex(x: Value) -> None:
    matched(dtype(x).category == COMPLEX)


def _pairs(b: Rewriter, z: Value) -> Value:
    if source := producer(z, "aten.view_as_complex"):
        return source.input
    return b.aten("view_as_real", tensor_type((*shape(z), 2), F32 if dtype(z) is C64 else F64), z)


def _parts(b: Rewriter, z: Value) -> tuple[Value, Value]:
    pairs = _pairs(b, z)
    return b.select(pairs, -1, 0), b.select(pairs, -1, 1)


def _result(b: Rewriter, op: AtenOp, pairs: Value) -> Value:
    return b.aten("view_as_complex", op.result.type, pairs)


@patterns.on("aten.view_as_real")
def cancel_complex_views(op: AtenOp, b: Rewriter) -> Value:
    """view_as_real(view_as_complex(x)) is x."""
    return matched(producer(op.input, "aten.view_as_complex")).input


@patterns.on("aten.view", "aten.expand", "aten.permute", "aten.slice.Tensor", "aten.index_select", "aten.cat")
@patterns.on("aten.constant_pad_nd", "aten.sum.dim_IntList", "aten.mean.dim")
def complex_op_on_pairs(op: AtenOp, b: Rewriter) -> Value:
    """What treats both parts alike is the same op with one more axis."""
    _require_complex(op.input)
    arguments, dims = op.arguments(), (*shape(op.result), 2)
    if isinstance(op, aten.Cat):
        return _result(b, op, b.cat([_pairs(b, each) for each in op.tensors], axis(op.dim, rank(op.result))))
    x = arguments["self"] = _pairs(b, op.input)
    if isinstance(op, aten.View | aten.Expand):
        return _result(b, op, (b.reshape if isinstance(op, aten.View) else b.expand)(x, dims))
    if isinstance(op, aten.Permute):
        return _result(b, op, b.permute(x, (*order(op), rank(op.input))))
    matched(rank(op.input))
    if op.has_trait(traits.Reduction):
        over = [axis(dim, rank(op.input)) for dim in op.dim or range(rank(op.input))]
        return _result(b, op, b.reduce(type(op), x, over, op.keepdim))
    if isinstance(op, aten.ConstantPadNd):
        matched(op.value == 0)
        arguments["pad"] = (0, 0, *arguments["pad"])
    else:
        arguments["dim"] = axis(op.dim, rank(op.input))
    return _result(b, op, b.aten(type(op), with_shape(x, dims), **arguments))


@patterns.on("aten.add.Tensor", "aten.sub.Tensor", "aten.neg")
def complex_sum(op: AtenOp, b: Rewriter) -> Value:
    """Adds, subtracts or negates both parts at once."""
    _require_complex(op.result)
    x = _pairs(b, op.input)
    return _result(b, op, b.unary("neg", x) if isinstance(op, aten.Neg) else b.binary(type(op), x, _pairs(b, op.other)))


@patterns.on("aten.mul.Tensor", "aten.div.Tensor")
def complex_product(op: AtenOp, b: Rewriter) -> Value:
    """(p + qi)(r + si). A quotient multiplies by the reciprocal, scaled so that no square overflows."""
    _require_complex(op.result)
    (p, q), (r, s) = _parts(b, op.input), _parts(b, op.other)
    if isinstance(op, aten.DivTensor):
        size = b.add(b.unary("abs", r), b.unary("abs", s))
        r, s = b.div(r, size), b.div(s, size)
        norm = b.mul(b.add(b.square(r), b.square(s)), size)
        r, s = b.div(r, norm), b.unary("neg", b.div(s, norm))
    return _result(b, op, b.stack([b.sub(b.mul(p, r), b.mul(q, s)), b.add(b.mul(p, s), b.mul(q, r))], -1))


@patterns.on("aten.abs")
def complex_magnitude(op: AtenOp, b: Rewriter) -> Value:
    """√(re² + im²). Parts whose squares would overflow f32 are scaled down first; for all others the scale is 1."""
    _require_complex(op.input)
    parts = _parts(b, op.input)
    if dtype(op.input) is not C64:
        return b.unary("sqrt", b.add(*map(b.square, parts)))
    scale = b.clamp(b.add(*(b.mul(b.unary("abs", each), 2.0**-62) for each in parts)), 1, 2.0**68)
    return b.mul(b.unary("sqrt", b.add(*(b.square(b.div(each, scale)) for each in parts))), scale)


@patterns.on("aten.exp")
def complex_exponential(op: AtenOp, b: Rewriter) -> Value:
    """eˣ · (cos y + i · sin y)."""
    _require_complex(op.input)
    x, y = _parts(b, op.input)
    return _result(b, op, b.stack([b.mul(b.unary("exp", x), b.unary(name, y)) for name in ("cos", "sin")], -1))


@patterns.on("aten._to_copy")
def cast_to_complex(op: AtenOp, b: Rewriter) -> Value:
    """A real number gets an imaginary part of zero."""
    _require_complex(op.result)
    x, element = op.input, F32 if dtype(op.result) is C64 else F64
    if dtype(x).category == COMPLEX:
        return _result(b, op, b.cast(_pairs(b, x), element))
    return _result(b, op, b.pad(b.unsqueeze(b.cast(x, element), -1), {-1: (0, 1)}))
