"""Verifiers of aten ops: result kinds and axes for all, and the result's shape for the families that have a rule."""

from __future__ import annotations

import operator
from collections.abc import Callable

from xdsl.dialects.builtin import TupleType

from .. import shapes, traits
from ..dtypes import BOOL
from ..shapes import agree, expect, replaced
from ..sizes import Shape, differ
from ..types import BoolType, FloatType, IntType, axis, dtype, is_tensor, members, rank, shape
from .op import AtenOp

AXIS_ARGUMENTS = ("dim", "dims", "dim0", "dim1", "dim2", "start_dim", "end_dim", "dimension")


def check(op: AtenOp) -> None:
    expect(len(op.results) == 1, "an aten op has one result; several values form a tuple")
    type, types = op.result.type, members(op.result.type)
    if op.returns == ("tensor",):
        expect(is_tensor(type), "the result must be a tensor")
    elif op.returns[0].startswith("tensor"):
        counted = op.returns == ("tensor[]",) or len(types) == len(op.returns)
        fits = isinstance(type, TupleType) and counted and all(map(is_tensor, types))
        expect(fits, f"the result must be a tuple of ({', '.join(op.returns)})")
    else:
        expect(isinstance(type, IntType | FloatType | BoolType), "the result must be a number")
    _check_element(op)
    _check_axes(op)
    if op.has_trait(traits.Elementwise):
        expected = [shapes.broadcast(*(shape(each) for each in op.operands if is_tensor(each)))]
    elif op.has_trait(traits.Reduction):
        over = shapes.axes(getattr(op, "dim", None), rank(op.input))
        expected = [shapes.reduced(shape(op.input), over, getattr(op, "keepdim", False))] * len(types)
    elif op.has_trait(traits.Convolution):
        expected = [_convolution(op)]
    elif op.has_trait(traits.Pooling):
        expected = [_pooling(op)]
    elif op.family in _SHAPES and not op.has_trait(traits.Reinterprets):
        expected = [_SHAPES[op.family](op)]
    elif op.family in _PIECES:
        expected = _PIECES[op.family](op)
    else:
        return
    expect(len(types) == len(expected), f"expected {len(expected)} pieces, not {len(types)}")
    for each, dims in zip(types, expected):
        expect(agree(shape(each), dims), f"expected the shape {list(dims)}, not {list(shape(each))}")


def _check_element(op: AtenOp) -> None:
    """Only where it is plain. The interpreter holds all other results against torch's promotion."""
    if op.has_trait(traits.Predicate):
        expected = BOOL
    elif "dtype" in op.parameters and op.family != "linalg_vector_norm":  # the norm of complex numbers is real
        expected = op.argument("dtype")
    else:
        expected = dtype(op.input) if op.has_trait(traits.KeepsDType) else None
    for type in members(op.result.type) if expected else ():
        expect(dtype(type) is expected, f"expected the element type {expected}, not {dtype(type)}")


def _check_axes(op: AtenOp) -> None:
    for name in AXIS_ARGUMENTS:
        if name in op.parameters and (value := getattr(op, name)) is not None and op.operands:
            of = op.result if op.family in ("unsqueeze", "stack", "cat") else op.input
            for dim in value if isinstance(value, tuple) else (value,):
                axis(dim, rank(of))


def _permute(op: AtenOp) -> Shape:
    return shapes.permuted(shape(op.input), [axis(dim, rank(op.input)) for dim in op.dims])


def _transpose(op: AtenOp) -> Shape:
    dims = list(shape(op.input))
    if dims:
        dims[op.dim0], dims[op.dim1] = dims[op.dim1], dims[op.dim0]
    return tuple(dims)


def _squeeze(op: AtenOp) -> Shape:
    dims, named = shape(op.input), getattr(op, "dim", None)
    over = () if named == () else shapes.axes(named, len(dims))
    return tuple(dim for i, dim in enumerate(dims) if i not in over or dim != 1)


def _cat(op: AtenOp) -> Shape:
    # torch skips an empty vector, whatever the rank of the others.
    parts = [shape(each) for each in op.tensors if shape(each) != (0,)] or [(0,)]
    return shapes.concatenated(parts, axis(op.dim, len(parts[0])))


def _slice(op: AtenOp) -> Shape:
    dims = shape(op.input)
    expect(dims and op.step > 0, "a slice needs an axis and a positive step")
    start, end = shapes.slice_bounds(dims[op.dim], op.start, op.end)
    return replaced(dims, axis(op.dim, len(dims)), (end - start + op.step - 1) // op.step)


def _select(op: AtenOp) -> Shape:
    dims = shape(op.input)
    expect(dims and -dims[op.dim] <= op.index < dims[op.dim], f"index {op.index} is out of range")
    return replaced(dims, axis(op.dim, len(dims)))


def _expand(op: AtenOp) -> Shape:
    expect(len(op.size) >= rank(op.input), "expand cannot lower the rank")
    return shapes.broadcast(shape(op.input), [1 if dim == -1 else dim for dim in op.size])


def is_transposed(convolution: AtenOp) -> bool:
    return getattr(convolution, "transposed", "output_padding" in convolution.parameters)


def _convolution(op: AtenOp) -> Shape:
    dims, count = shape(op.input), rank(op.weight) - 2
    expect(count > 0 and len(dims) - count in (1, 2), "the ranks of the input and the weight do not fit")
    outputs, inputs, *kernel = shape(op.weight)
    transposed = is_transposed(op)
    inputs, outputs = (outputs, inputs * op.groups) if transposed else (inputs * op.groups, outputs)
    expect(not differ(dims[-count - 1], inputs), f"the weight takes {inputs} channels, not {dims[-count - 1]}")
    padding = op.padding
    if padding == "same":
        return replaced(dims, len(dims) - count - 1, outputs)
    expect(padding == "valid" or not isinstance(padding, str), 'padding must be "same" or "valid"')
    padding = [0] if isinstance(padding, str) else padding
    lists = (op.stride, padding, op.dilation, op.output_padding if transposed else [0])
    spatial = []
    for size, k, stride, pad, dilation, extra in zip(
        dims[-count:], kernel, *(shapes.per_axis(v, count) for v in lists)
    ):
        expect(stride > 0 and dilation > 0 and pad >= 0, "strides and dilations must be positive, padding not negative")
        geometry = (size, int(k), stride, 2 * pad, dilation)
        spatial.append(shapes.spread(*geometry, extra) if transposed else shapes.windows(*geometry))
    return (*dims[: -count - 1], outputs, *spatial)


def _pooling(op: AtenOp) -> Shape:
    dims, count = shape(op.input), op.spatial_rank
    expect(len(dims) - count in (1, 2), f"the input must have {count + 1} or {count + 2} axes")
    lists = (op.kernel_size, op.stride or op.kernel_size, op.padding, getattr(op, "dilation", [1]))
    spatial = []
    for size, kernel, stride, pad, dilation in zip(dims[-count:], *(shapes.per_axis(each, count) for each in lists)):
        expect(min(kernel, stride, dilation) > 0, "kernels, strides and dilations must be positive")
        windows = shapes.windows(size, kernel, stride, 2 * pad + (stride - 1) * op.ceil_mode, dilation)
        # torch drops a last window that would start in the padding.
        spatial.append(windows - (op.ceil_mode and (windows - 1) * stride >= size + pad))
    return (*dims[:-count], *spatial)


def _pad(op: AtenOp) -> Shape:
    dims, amounts = list(shape(op.input)), op.pad
    expect(len(amounts) % 2 == 0 and len(amounts) <= 2 * len(dims), "the padding must be pairs, at most one an axis")
    for index, amount in enumerate(amounts):
        dims[-1 - index // 2] += amount
    return tuple(dims)


def _unbind(op: AtenOp) -> list[Shape]:
    dims = shape(op.input)
    expect(dims, "a tensor of rank 0 cannot be split")
    return [replaced(dims, axis(op.dim, len(dims)))] * operator.index(dims[op.dim])


def _split(op: AtenOp) -> list[Shape]:
    dims = shape(op.input)
    expect(dims, "a tensor of rank 0 cannot be split")
    dim = axis(op.dim, len(dims))
    if "split_size" in op.parameters:
        expect(op.split_size > 0 or dims[dim] == 0, "the split size must be positive")
        sizes = [min(op.split_size, dims[dim] - at) for at in range(0, dims[dim], op.split_size or 1)] or [0]
    else:
        sizes = op.split_sizes
        expect(not differ(sum(sizes), dims[dim]), f"the sizes do not add up to {dims[dim]}")
    return [replaced(dims, dim, size) for size in sizes]


def _product(op: AtenOp) -> Shape:
    return shapes.matmul(*(shape(each) for each in op.operands if is_tensor(each)))


_SHAPES: dict[str, Callable[[AtenOp], Shape]] = {
    "view": lambda op: shapes.viewed(shape(op.input), op.size),
    "reshape": lambda op: shapes.viewed(shape(op.input), op.shape),
    "unsqueeze": lambda op: (*shape(op.input)[: (at := axis(op.dim, rank(op.result)))], 1, *shape(op.input)[at:]),
    "permute": _permute,
    "transpose": _transpose,
    "cat": _cat,
    "slice": _slice,
    "select": _select,
    "expand": _expand,
    "linear": lambda op: shapes.matmul(shape(op.input), shape(op.weight)[::-1]),
    "squeeze": _squeeze,
    **dict.fromkeys(("mm", "bmm", "matmul"), _product),
    **dict.fromkeys(("_softmax", "softmax", "_log_softmax", "layer_norm", "batch_norm"), lambda op: shape(op.input)),
    **dict.fromkeys(("pad", "constant_pad_nd"), _pad),
}
_PIECES: dict[str, Callable[[AtenOp], list[Shape]]] = {
    "chunk": lambda op: shapes.chunked(shape(op.input), op.chunks, op.dim),
    "max_pool2d_with_indices": lambda op: [_pooling(op)] * 2,
    "unbind": _unbind,
    "split": _split,
    "split_with_sizes": _split,
}
