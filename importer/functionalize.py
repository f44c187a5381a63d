"""Value semantics for a graph that writes in place.

A `Variable` is one of the program's tensors, and holds the IR value that it has now. A write rebinds it. If it is a
view, its base is rebound too, and the base's other views are made again when they are next read.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..dialects import aten, traits
from ..dialects.dtypes import I64
from ..dialects.schema import SchemaOp, rebuilt
from ..dialects.shapes import inverse, slice_bounds
from ..dialects.sizes import Dim
from ..dialects.types import Value, axis, dtype, members, numel, rank, shape, tensor_type, tuple_type
from ..ir.builder import Builder

_INVERSES = {"view_as_real": "view_as_complex", "view_as_complex": "view_as_real"}


@dataclass
class View:
    base: Variable
    op: Any
    """The aten op that made the view. Its first operand is a value that the base had."""
    index: int | None
    """Which of the op's results, if it has several."""
    shares_memory: Callable[[], bool]
    """Asked only after a write: `reshape` and `contiguous` copy or not, depending on strides."""


class Variable:
    def __init__(self, value: Value, fake: Any, view: View | None = None):
        self.fake, self._value, self._view = fake, value, view
        self._made_from = view and view.op.input

    @property
    def root(self) -> Variable:
        return self._view.base.root if self._view else self

    @property
    def repeats_elements(self) -> bool:
        """Whether it may show one element several times, as an expanded or unfolded view does."""
        view = self._view
        return bool(view) and (view.op.has_trait(traits.Overlaps) or view.base.repeats_elements)

    @property
    def overlaps(self) -> bool:
        """Whether it does, or sizes that vary leave that open. A part of such a view often does not."""
        if not self.repeats_elements:
            return False
        if not all(isinstance(each, int) for each in (*self.fake.shape, *self.fake.stride())):
            return not _axes_nest(self.fake)
        steps = (np.arange(size) * stride for size, stride in zip(self.fake.shape, self.fake.stride()))
        return len(np.unique(sum(np.ix_(*steps)))) < self.fake.numel()

    def read(self, b: Builder) -> Value:
        if self._view is not None and (base := self._view.base.read(b)) is not self._made_from:
            if self._view.shares_memory():
                self._value, self._made_from = _replay(b, self._view, base), base
            else:
                self._view = None
        return self._value

    def write(self, b: Builder, value: Value) -> None:
        if self._view is not None and self._view.shares_memory():
            self._made_from = _scatter(b, self._view, self._view.base.read(b), value)
            self._view.base.write(b, self._made_from)
            if self._view.op.has_trait(traits.Overlaps):
                self._made_from = None  # the write also shows wherever the view repeats an element
        else:
            self._view = None
        self._value = value


def _axes_nest(fake: Any) -> bool:
    """Whether the axes have an order in which each one's stride steps over all that the earlier ones span."""
    left = [(size, stride) for size, stride in zip(fake.shape, fake.stride()) if not statically_known_true(size == 1)]
    span = 1
    while fitting := [at for at, (_, stride) in enumerate(left) if statically_known_true(stride >= span)]:
        least = (at for at in fitting if all(statically_known_true(left[at][1] <= left[other][1]) for other in fitting))
        size, stride = left.pop(next(least, fitting[0]))
        span += (size - 1) * stride
    return not left


def _replay(b: Builder, view: View, base: Value, type: Any = None) -> Value:
    op: SchemaOp = b.insert(rebuilt(view.op, [type or view.op.result.type], {view.op.input: base}))
    return op.result if view.index is None else b.item(op.result, view.index)


def _scatter(b: Builder, view: View, base: Value, value: Value) -> Value:
    """`base` with the viewed elements replaced by `value`."""
    op, dims = view.op, shape(base)
    family = op.family

    def box(dim: int, start: Dim, length: Dim, step: int = 1) -> Value:
        dim = axis(dim, len(dims))
        piece = b.reshape(value, (*dims[:dim], length, *dims[dim + 1 :]))
        return b.aten("slice_scatter", base.type, base, piece, dim, start, start + (length - 1) * step + 1, step)

    if numel(value) == 0:
        return base
    if isinstance(op, aten.ViewDtype):
        return b.aten("view.dtype", base.type, value, dtype(base))
    if family in _INVERSES:
        return b.aten(_INVERSES[family], base.type, value)
    if op.has_trait(traits.Reshape) or family in ("alias", "dropout"):
        return b.reshape(value, dims)
    if family == "permute":
        return b.permute(value, inverse([axis(dim, len(dims)) for dim in op.dims]))
    if family in ("transpose", "t"):
        return b.insert(rebuilt(op, [base.type], {op.input: value})).result
    if family == "slice":
        return box(op.dim, slice_bounds(dims[op.dim], op.start, None)[0], shape(value)[op.dim], op.step)
    if family == "narrow":
        return box(op.dim, op.start + dims[op.dim] if op.start < 0 else op.start, op.length)
    if family == "select":
        return box(op.dim, op.index + dims[op.dim] if op.index < 0 else op.index, 1)
    if op.has_trait(traits.Split) and view.index is not None:
        lengths = [shape(each)[op.dim] if rank(each) == len(dims) else 1 for each in members(op.result.type)]
        return box(op.dim, sum(lengths[: view.index], 0), lengths[view.index])
    # For any other view, find where its elements lie by taking the same view of their positions.
    types = [tensor_type(shape(each), I64) for each in members(op.result.type)]
    positions = b.reshape(b.arange(numel(base)), dims)
    positions = _replay(b, view, positions, types[0] if view.index is None else tuple_type(types))
    count = numel(base)
    flat = b.reshape(base, [count])
    if op.has_trait(traits.Overlaps):
        # A repeat that kept its old value must not undo the write to its twin, so it goes to a spare element.
        old = _replay(b, view, base)
        both_nan = b.binary("logical_and", b.compare("ne", old, old), b.compare("ne", value, value))
        positions = b.where(b.binary("logical_or", b.compare("eq", old, value), both_nan), count, positions, I64)
        flat = b.pad(flat, {0: (0, 1)})
    indices, values = (b.reshape(each, [numel(each)]) for each in (positions, value))
    return b.reshape(b.narrow(b.aten("index_put", flat.type, flat, [indices], values), 0, 0, count), dims)
