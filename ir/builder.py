"""A builder for the core aten ops. It infers result types, so that a pattern reads like its formula."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue

from ..dialects import dtypes, prim, shapes, types
from ..dialects.aten.cache_updates import CHECKED
from ..dialects.constants.blob import Array, Blob
from ..dialects.dtypes import BOOL, DType
from ..dialects.shapes import replaced
from ..dialects.sizes import Dim, Sym, is_static, product
from ..dialects.types import Value, axis, dtype, is_tensor, members, rank, shape, tensor_type, with_shape
from .inserter import Aten, Inserter

Operand = Value | Sym | int | float
"""A tensor, or a number that is known now or at run time."""


def is_tensor_operand(operand: Any) -> bool:
    return isinstance(operand, SSAValue) and is_tensor(operand)


def common_dtype(*operands: Operand) -> DType:
    """The dtype in which torch combines the operands."""

    def of_number(number: Any) -> DType:
        if not isinstance(number, SSAValue):
            return dtypes.of_number(number)
        return {types.FloatType: dtypes.F32, types.BoolType: BOOL}.get(type(number.type), dtypes.I64)

    tensors: list[Any] = [each for each in operands if is_tensor_operand(each)]
    numbers = [of_number(each) for each in operands if not is_tensor_operand(each)]
    return dtypes.result_type([(dtype(each), rank(each)) for each in tensors], numbers)


class Builder(Inserter):
    """It infers result types. A cast or a move that would change nothing gives its operand back."""

    def tensor(self, operand: Operand, element: DType) -> Value:
        """A tensor of the given dtype; a number becomes one of rank 0."""
        if isinstance(operand, SSAValue) and is_tensor(operand):
            return self.cast(operand, element)
        if isinstance(operand, SSAValue | Sym):
            return self.aten("scalar_tensor", tensor_type((), element), operand, dtype=element)
        # Through the widest type of its kind, so that a number out of range wraps as it does in torch.
        return self.array(Blob.of(operand).array(), element)

    def array(self, data: Any, element: DType) -> Value:
        """A constant from a number, nested lists or a NumPy array, converted to the dtype."""
        source = Blob.of(data)
        convert = np.errstate(over="ignore", invalid="ignore")(lambda a: a.astype(element.numpy))
        return self.constant(Blob.derive(source.shape, element, convert, source))

    def full(self, dims: Sequence[Dim], value: Operand, element: DType) -> Value:
        """A tensor of that shape with one value everywhere."""
        return self.expand(self.tensor(value, element), dims)

    def cast(self, x: Value, element: DType) -> Value:
        """x in another dtype."""
        return x if dtype(x) is element else self.aten("_to_copy", tensor_type(shape(x), element), x, dtype=element)

    def item(self, tuple: Value, index: int) -> Value:
        """One element of the tuple that an op returned."""
        return self.create(prim.GetItem, [members(tuple.type)[index]], tuple, index).result

    def check(self, condition: Value, message: str) -> None:
        """Fail the call unless a run-time bool, or every element of a bool tensor, is true."""
        self.create(prim.Assert, [], condition, message)

    # Arithmetic

    def unary(self, name: Aten, x: Value, /, **arguments: Any) -> Value:
        """An aten op, by class or by name, whose result has the type of its input: `b.unary(aten.Rsqrt, x)`."""
        return self.aten(name, x.type, x, **arguments)

    def binary(self, name: Aten, a: Operand, b: Operand, result: DType | None = None) -> Value:
        """An op on two tensors, which are first promoted to one dtype."""
        element = common_dtype(a, b)
        a, b = self.tensor(a, element), self.tensor(b, element)
        return self.aten(name, tensor_type(shapes.broadcast(shape(a), shape(b)), result or element), a, b)

    def add(self, a: Operand, b: Operand) -> Value:
        """a + b."""
        return self.binary("add.Tensor", a, b)

    def sub(self, a: Operand, b: Operand) -> Value:
        """a - b."""
        return self.binary("sub.Tensor", a, b)

    def mul(self, a: Operand, b: Operand) -> Value:
        """a · b."""
        return self.binary("mul.Tensor", a, b)

    def div(self, a: Operand, b: Operand) -> Value:
        """True division, of operands that promote to a floating type."""
        return self.binary("div.Tensor", a, b)

    def maximum(self, a: Operand, b: Operand) -> Value:
        """The larger of each two elements."""
        return self.binary("maximum", a, b)

    def minimum(self, a: Operand, b: Operand) -> Value:
        """The smaller of each two elements."""
        return self.binary("minimum", a, b)

    def compare(self, relation: str, a: Operand, b: Operand) -> Value:
        """A tensor of bools. `relation` is eq, ne, lt, le, gt or ge."""
        return self.binary(f"{relation}.Tensor", a, b, BOOL)

    def scale(self, x: Value, factor: Operand) -> Value:
        """x · factor, with no op if the factor is the number 1."""
        return x if isinstance(factor, int | float) and factor == 1 else self.mul(x, factor)

    def affine(self, x: Value, scale: Value | None, shift: Value | None) -> Value:
        """x · scale + shift. Either may be None."""
        x = x if scale is None else self.mul(x, scale)
        return x if shift is None else self.add(x, shift)

    def square(self, x: Value) -> Value:
        """x · x."""
        return self.mul(x, x)

    def clamp(self, x: Value, low: float | Sym | None = None, high: float | Sym | None = None) -> Value:
        """x limited to [low, high]. One of the two may be None."""
        return self.unary("clamp", x, min=low, max=high)

    def where(self, condition: Value, a: Operand, b: Operand, element: DType) -> Value:
        """a where the condition holds and b elsewhere, in the given dtype."""
        a, b = self.tensor(a, element), self.tensor(b, element)
        dims = shapes.broadcast(shape(condition), shape(a), shape(b))
        return self.aten("where.self", tensor_type(dims, element), condition, a, b)

    # Reductions and products

    def reduce(self, name: Aten, x: Value, over: Sequence[int], keepdim: bool = False) -> Value:
        """mean.dim, sum.dim_IntList, amax, amin or any.dims. Unlike in torch, no axes means no reduction."""
        if not over or not rank(x):
            return x
        over = shapes.axes(over, rank(x))
        return self.aten(name, with_shape(x, shapes.reduced(shape(x), over, keepdim)), x, over, keepdim)

    def mean(self, x: Value, over: Sequence[int], keepdim: bool = False) -> Value:
        """The mean over some axes; x itself if there are none."""
        return self.reduce("mean.dim", x, over, keepdim)

    def sum(self, x: Value, over: Sequence[int], keepdim: bool = False) -> Value:
        """The sum over some axes; x itself if there are none."""
        return self.reduce("sum.dim_IntList", x, over, keepdim)

    def softmax(self, x: Value, dim: int = -1) -> Value:
        """The softmax along an axis."""
        return self.unary("_softmax", x, dim=axis(dim, rank(x)), half_to_float=False)

    def matmul(self, a: Value, b: Value) -> Value:
        """The matrix product, whose batch axes broadcast."""
        return self.aten("matmul", with_shape(a, shapes.matmul(shape(a), shape(b))), a, b)

    def linear(self, x: Value, weight: Value, bias: Value | None = None) -> Value:
        """x · weightᵀ + bias, for a weight of shape [outputs, inputs]."""
        return self.aten("linear", with_shape(x, shapes.matmul(shape(x), shape(weight)[::-1])), x, weight, bias)

    # Movement

    def reshape(self, x: Value, dims: Iterable[Dim]) -> Value:
        """The same elements in another shape. One size may be -1."""
        dims = shapes.viewed(shape(x), tuple(dims))
        if dims == shape(x):
            return x
        # One varying size can be inferred, which saves computing it.
        infer = sum(isinstance(dim, Sym) for dim in dims) == 1 and 0 not in dims
        size = [-1 if infer and isinstance(dim, Sym) else dim for dim in dims]
        return self.aten("view", with_shape(x, dims), x, size)

    def split_axis(self, x: Value, dim: int, *sizes: Dim) -> Value:
        """Replace one axis by several, or an axis of size 1 by none."""
        return self.reshape(x, replaced(shape(x), axis(dim, rank(x)), *sizes))

    def merge_axes(self, x: Value, first: int, last: int) -> Value:
        """Replace the axes from `first` to `last`, both included, by one."""
        dims, first, last = shape(x), axis(first, rank(x)), axis(last, rank(x))
        return self.reshape(x, (*dims[:first], product(dims[first : last + 1]), *dims[last + 1 :]))

    def unsqueeze(self, x: Value, dim: int) -> Value:
        """Add an axis of size 1, which becomes axis `dim`."""
        dim = axis(dim, rank(x) + 1)
        return self.reshape(x, (*shape(x)[:dim], 1, *shape(x)[dim:]))

    def with_rank(self, x: Value, count: int) -> Value:
        """Add the leading axes of size 1 that broadcasting implies."""
        return self.reshape(x, (1,) * (count - rank(x)) + shape(x))

    def permute(self, x: Value, order: Iterable[int]) -> Value:
        """Axis i of the result is axis `order[i]` of x."""
        order = tuple(order)
        if order == tuple(range(rank(x))):
            return x
        return self.aten("permute", with_shape(x, shapes.permuted(shape(x), order)), x, order)

    def move_axis(self, x: Value, source: int, target: int) -> Value:
        """Move one axis to another position. The others keep their order."""
        order = list(range(rank(x)))
        order.insert(axis(target, rank(x)), order.pop(source))
        return self.permute(x, order)

    def narrow(self, x: Value, dim: int, start: Dim, length: Dim, step: int = 1) -> Value:
        """`length` elements from `start` on, all of which must lie inside the axis."""
        dim = axis(dim, rank(x))
        size = shape(x)[dim]
        if start == 0 and length == size and step == 1:
            return x
        end = start + (length - 1) * step + 1 if length != 0 else start
        type = with_shape(x, replaced(shape(x), dim, length))
        to_the_end = isinstance(size, Sym) and end == size
        return self.aten("slice.Tensor", type, x, dim, start, None if to_the_end else end, step)

    def select(self, x: Value, dim: int, index: Dim) -> Value:
        """The elements at one index, not negative, along an axis, without that axis."""
        return self.split_axis(self.narrow(x, dim, index, 1), dim)

    def cat(self, parts: Sequence[Value], dim: int) -> Value:
        """Join tensors of one dtype along an axis that they have."""
        dim = axis(dim, rank(parts[0]))
        parts = [part for part in parts if shape(part)[dim] != 0] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        return self.aten("cat", with_shape(parts[0], shapes.concatenated(list(map(shape, parts)), dim)), parts, dim)

    def stack(self, parts: Sequence[Value], dim: int) -> Value:
        """Join tensors of one type along a new axis."""
        return self.cat([self.unsqueeze(part, dim) for part in parts], dim)

    def expand(self, x: Value, dims: Sequence[Dim]) -> Value:
        """Broadcast x to a shape."""
        dims = tuple(dims)
        if is_static(dims) and is_static(shape(x)) and product(dims) == product(shape(x)) != 0:
            return self.reshape(x, dims)
        if dims == shape(x):
            return x
        kept = (None,) * (len(dims) - rank(x)) + shape(x)
        size = [-1 if isinstance(dim, Sym) and dim == old else dim for dim, old in zip(dims, kept)]
        return self.aten("expand", with_shape(x, dims), x, size)

    def pad(self, x: Value, amounts: dict[int, tuple[Dim, Dim]], value: float = 0) -> Value:
        """Add (before, after) elements to the named axes."""
        amounts = {axis(dim, rank(x)): pair for dim, pair in amounts.items() if pair != (0, 0)}
        if not amounts:
            return x
        pairs = [amounts.get(dim, (0, 0)) for dim in range(rank(x))]
        dims = [size + before + after for size, (before, after) in zip(shape(x), pairs)]
        flat = [amount for pair in reversed(pairs[min(amounts) :]) for amount in pair]
        return self.aten("constant_pad_nd", with_shape(x, dims), x, flat, value)

    def take(self, x: Value, dim: int, indices: Sequence[int] | Array) -> Value:
        """The elements at constant positions along an axis."""
        return self.index_select(x, dim, self.array(indices, dtypes.I64))

    def index_select(self, x: Value, dim: int, positions: Value) -> Value:
        """The elements at a vector of positions along an axis."""
        dim = axis(dim, rank(x))
        return self.aten("index_select", with_shape(x, replaced(shape(x), dim, *shape(positions))), x, dim, positions)

    def put_rows(self, x: Value, dim: int, positions: Value, rows: Value) -> Value:
        """x with other elements at a vector of positions, none negative. That may be done in place."""
        rows = self.expand(self.cast(rows, dtype(x)), replaced(shape(x), dim, *shape(positions)))
        result = self.aten("index_put", x.type, x, [*[None] * dim, positions], rows)
        self.created[-1].attributes[CHECKED] = UnitAttr()
        return result

    def arange(self, count: Dim) -> Value:
        """0, 1, …, count - 1, in i64."""
        return self.aten("arange.start_step", tensor_type([count], dtypes.I64), 0, count, dtype=dtypes.I64)
