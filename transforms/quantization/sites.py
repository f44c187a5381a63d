"""The layers and embedding tables that a plan names, and the shapes of graph in which fixed scales pay."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.constants.blob import Array, Blob
from ...dialects.dtypes import F32, HALVES
from ...dialects.prim.constant import blob_of
from ...dialects.types import Value, dtype
from ...ir.locations import Origin
from ...ir.methods import methods
from ..analysis import geometry
from ..analysis.geometry import Geometry
from ..analysis.layers import LAYERS
from ..analysis.quantized_activations import type_before
from ..analysis.quantized_constants import quantized_constant
from ..analysis.weights import LARGEST_HALF, is_weight, stored_weight
from ..rewrite import producer, users
from .plans import FP16

MOVES = ("aten.view", "aten.permute", "aten.slice.Tensor")
_SMALLEST_TABLE = 1 << 16
"""Smaller embedding tables, such as BERT's token types, cost more in error than they save in bytes."""
_WIDENED_AT_ONCE = 1 << 20

Key = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Site:
    op: AtenOp
    method: str
    name: str
    """The module's path, with #2, #3... for its further layers or calls."""
    weight: Blob | None
    """As the model holds it. None for a layer that no scheme can take."""

    @property
    def key(self) -> Key:
        return self.method, self.name

    @property
    def path(self) -> str:
        return Origin.of(self.op).module

    @property
    def is_table(self) -> bool:
        return isinstance(self.op, aten.Embedding)

    @cached_property
    def geometry(self) -> Geometry | None:
        return geometry_of(self.op)

    @property
    def is_depthwise(self) -> bool:
        g = self.geometry
        return bool(g and self.weight and g.groups > 1 and not g.transposed and self.weight.shape[1] == 1)

    @property
    def scale_axis(self) -> int | None:
        """The scales of a grouped transposed filter would not lie along one axis."""
        g = self.geometry
        return 0 if not (g and g.transposed) else 1 if g.groups == 1 else None

    def data(self) -> Array:
        assert self.weight is not None
        return self.weight.dense().astype(np.float32, copy=False)

    def fits(self, scheme: str) -> bool:
        """Whether all of the weight is finite, and stays so."""
        return self.weight is not None and _largest(self.weight) <= (LARGEST_HALF if scheme == FP16 else 1e30)

    def bias(self) -> Array | None:
        return self.op.bias and stored_weight(self.op.bias, "the bias").array().astype(np.float32)


_LARGEST: WeakKeyDictionary[Blob, float] = WeakKeyDictionary()


def _largest(blob: Blob) -> float:
    if blob not in _LARGEST:  # each trial of a search asks again
        _LARGEST[blob] = float(np.max([np.maximum(part.max(), -part.min()) for part in in_parts(blob)]))
    return _LARGEST[blob]


def in_parts(blob: Blob) -> Iterator[Array]:
    """Runs of rows in f32, so that a large weight is never widened whole."""
    data, rows = blob.array(), max(_WIDENED_AT_ONCE * blob.shape[0] // blob.size, 1)
    return (data[at : at + rows].astype(np.float32, copy=False) for at in range(0, len(data), rows))


def geometry_of(op: AtenOp) -> Geometry | None:
    return None if isinstance(op, aten.Linear | aten.Embedding) else geometry.of_convolution(op)


def sites(module: ModuleOp) -> list[Site]:
    """In program order."""
    found, counts = [], Counter[Key]()
    for method in methods(module):
        for op in method.walk():
            if not isinstance(op, AtenOp) or not (op.name in LAYERS or isinstance(op, aten.Embedding)):
                continue
            weight, is_table = _stored(op.weight), isinstance(op, aten.Embedding)
            if quantized_constant(op.weight) or (is_table and (weight is None or weight.size < _SMALLEST_TABLE)):
                continue
            if not isinstance(op, aten.Embedding) and (
                dtype(op.input) is not F32 or not (op.bias is None or is_weight(op.bias))
            ):
                weight = None
            key = method.sym_name.data, Origin.of(op).module or "(top level)"
            counts[key] += 1
            found.append(Site(op, key[0], key[1] + f"#{counts[key]}" * (counts[key] > 1), weight))
    return found


def _stored(value: Value) -> Blob | None:
    cast = producer(value, "aten._to_copy")
    blob = blob_of(cast.input if cast else value)
    return blob if blob and blob.size and blob.dtype in (F32, *HALVES) else None


def _sole_user(value: Value, *names: str) -> Any:
    found = users(value)
    return found[0] if len(found) == 1 and found[0].name in names else None


def fixed_scales_pay(site: Site) -> bool:
    """A layer amid float ops, as in a transformer, gains nothing from them, and is far more accurate without."""
    if type_before(site.op.input):
        return True
    return _feeds_layer(site.op.result) if site.geometry is None else not _feeds_norm(site.op.result)


def _feeds_layer(value: Value) -> bool:
    while step := _sole_user(value, "aten.clamp", *MOVES):
        value = step.result
    return all(user.name in LAYERS for user in users(value))


def _feeds_norm(value: Value) -> bool:
    """Whether a reciprocal root comes before the next layer."""
    pending, seen = [value], set[Any]()
    while pending:
        for user in users(pending.pop()):
            if isinstance(user, aten.Rsqrt):
                return True
            if user not in seen and user.name not in LAYERS:
                seen.add(user)
                pending += user.results
    return False


def rounded_after(value: Value) -> tuple[Value, Value]:
    """Where to round a result, and whose range to take: the parts of a cat share one, so none is rounded twice."""
    while clamp := _sole_user(value, "aten.clamp"):
        value = clamp.result
    measured = value
    while cat := _sole_user(measured, "aten.cat"):
        measured = cat.result
    return value, measured


def set_arguments(op: AtenOp, **changes: Any) -> None:
    """In place, so that the op's result, location and marks stay."""
    changed = op.make(op.result_types, **{**op.arguments(), **changes})
    op.operands, op.properties = list(changed.operands), dict(changed.properties)
    changed.drop_all_references()
