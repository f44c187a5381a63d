"""Evening out the channels of layers' inputs, and moving the difference into the weights. No result changes.

A layer on x is the same as one on (x - shift) / scale, with each input's weights times its scale. The channels of an
activation share one step, so an outlier costs all the others their digits. Where the scale folds into the layer before,
this is cross-layer equalization; into a norm, SmoothQuant; and for 4 bits, AWQ.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation

from ...base.errors import Declined
from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.constants.blob import Array, Blob
from ...dialects.dtypes import F32
from ...dialects.prim.constant import blob_of
from ...dialects.types import Value, shape
from ...ir.builder import Builder
from ...ir.liveness import erase_dead
from ..analysis.layers import LAYERS, Layer
from ..analysis.weights import data_of
from ..optimize.fold_into_weights import CENTRES
from ..quantization import plans, samples
from ..quantization.plans import INTEGER_SCHEMES, QuantizationPlan
from ..quantization.schemes import PlannedPass
from ..quantization.sites import MOVES, Site, set_arguments, sites
from ..quantization.weights import dynamic_scheme
from ..rewrite import Options, producer, users
from . import balance

_ROWS = 512
_FEWEST_ROWS = 32


@dataclass(frozen=True)
class Equalize(PlannedPass):
    """Rescales and centres the channels of layers' inputs, by sample inputs, so that they round with less error."""

    name = "equalize"
    scheme: str = ""

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        plan = self.plan_for(module, self.scheme)
        groups = _groups(module, plan)
        seen = _sample(module, groups, self.calls(module, plan))
        for group, rows in zip(groups, seen):
            if rows is not None:
                _equalize(group, rows, plan)
        erase_dead(list(module.walk()))


@dataclass(frozen=True)
class _Fan:
    """A value, and the layers that take it."""

    value: Value
    layers: list[Site]
    absorbing: list[AtenOp]
    """The ops before it whose constants can take a scale for each channel, the nearest first. Often there are none."""

    @property
    def axis(self) -> int:
        return Layer.of(self.layers[0].op).channel_axis

    @property
    def shifts_freely(self) -> bool:
        last = self.value.owner
        return bool(self.absorbing) and last is self.absorbing[0] and not isinstance(last, aten.MulTensor)

    @property
    def is_between_layers(self) -> bool:
        """An op here would break a run of integer nodes."""
        value = self.value
        while step := producer(value, "aten.clamp", *MOVES):
            value = step.input
        return bool(producer(value, *LAYERS))


def _groups(module: ModuleOp, plan: QuantizationPlan) -> list[list[_Fan]]:
    """The fans with the same weights, as in two methods. They must change alike, or the file holds each twice."""
    found = sites(module)
    digests = {site.op: site.weight.digest for site in found if site.weight}
    uses, by_input = Counter(digests.values()), defaultdict[Value, list[Site]](list)
    for site in found:
        if _is_plain(site.op) and not (site.geometry and site.geometry.transposed):
            by_input[site.op.input] += [site] * (plans.module_scheme(plan, site.method, site.path) in INTEGER_SCHEMES)
    groups: defaultdict[tuple[str, ...], list[_Fan]] = defaultdict(list)
    for value, layers in by_input.items():
        axes = {Layer.of(site.op).channel_axis for site in layers}
        if len(axes) == 1 and not blob_of(value) and len({site.op.parent for site in layers}) == 1:
            alone = set(users(value)) == {site.op for site in layers}
            fan = _Fan(value, layers, _absorbing(value, *axes) if alone else [])
            groups[tuple(digests[site.op] for site in layers)].append(fan)

    def is_all_uses(fans: list[_Fan], ops: Sequence[AtenOp]) -> bool:
        return all(uses[digests[op]] == len(fans) for op in ops if op in digests)

    def agreed(fans: list[_Fan]) -> list[_Fan]:
        forms = {tuple(digests.get(op, op.name) for op in fan.absorbing) for fan in fans}
        can_absorb = len(forms) == 1 and is_all_uses(fans, fans[0].absorbing)
        return fans if can_absorb else [_Fan(fan.value, fan.layers, []) for fan in fans]

    whole = (fans for fans in groups.values() if is_all_uses(fans, [site.op for site in fans[0].layers]))
    return [fans for fans in map(agreed, whole) if fans[0].absorbing or _takes_ops(fans)]


def _takes_ops(fans: list[_Fan]) -> bool:
    return all(fan.axis == -1 and not fan.is_between_layers for fan in fans)


def _is_plain(op: Operation) -> bool:
    try:
        layer = Layer.of(op)
    except Declined:
        return False
    return bool(layer.weight.size) and float(np.abs(layer.weight.array()).max()) < 1e15


def _absorbing(value: Value, axis: int) -> list[AtenOp]:
    """Goes up through the ops that commute with positive scales, to a layer or a product with a constant."""
    op: Any = value.owner
    if getattr(op, "name", None) in LAYERS:
        return [op] if _is_plain(op) and Layer.of(op).channel_axis == axis else []
    is_relu = isinstance(op, aten.Clamp) and (op.argument("min"), op.argument("max")) == (0, None)
    is_pooling = isinstance(op, aten.MaxPool2d) and axis == -3
    is_sum = isinstance(op, aten.AddTensor) and op.argument("alpha") == 1 and bool(_constant_of(op))
    if isinstance(op, aten.MulTensor) and _constant_of(op):
        return [op]
    if isinstance(op, aten.MulTensor | aten.AddTensor) and op.input is op.other:
        return []
    for source in op.operands if is_relu or is_pooling or is_sum or isinstance(op, aten.MulTensor) else ():
        has_channels = len(shape(source)) >= -axis and shape(source)[axis] == shape(value)[axis]
        if has_channels and users(source) == [op] and (found := _absorbing(source, axis)):
            return [op, *found] if is_sum else found
    return []


def _constant_of(op: AtenOp) -> str | None:
    """The name of an arithmetic op's constant argument, if it has no more than a number for each channel."""
    blobs = {name: blob_of(op.argument(name)) for name in op.leading}
    return next(
        (name for name, blob in blobs.items() if blob and blob.dtype is F32 and blob.size in (1, *blob.shape)), None
    )


def _sample(module: ModuleOp, groups: list[list[_Fan]], calls: Sequence[samples.Call]) -> Iterator[balance.Rows | None]:
    watched: dict[Operation, tuple[int, int]] = {
        fan.layers[0].op: (index, fan.axis) for index, fans in enumerate(groups) for fan in fans
    }
    rows: list[list[torch.Tensor]] = [[] for _ in groups]
    extremes: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}
    generator, share = torch.Generator().manual_seed(0), -(-_ROWS // max(len(calls), 1))

    def observe(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> None:
        if op in watched and operands[0].numel():
            index, axis = watched[op]
            x = operands[0].movedim(axis, -1).reshape(-1, operands[0].shape[axis])
            rows[index].append(x[samples.some_indices(len(x), share, generator)])
            low, high = extremes.get(index, (x[0], x[0]))
            extremes[index] = low.minimum(x.amin(0)), high.maximum(x.amax(0))

    samples.observe(module, calls, observe)
    for index, parts in enumerate(rows):
        if sum(map(len, parts)) < _FEWEST_ROWS or not torch.cat(extremes[index]).abs().max() < 1e15:
            yield None
        else:
            whole = torch.cat(parts)
            yield balance.Rows(whole[samples.some_indices(len(whole), 2 * _ROWS, generator)], *extremes[index])


def _equalize(fans: list[_Fan], rows: balance.Rows, plan: QuantizationPlan) -> None:
    first = fans[0]
    layers = [
        balance.Weights.of(
            Layer.of(site.op), dynamic_scheme(site, plans.module_scheme(plan, site.method, site.path)) == plans.INT4
        )
        for site in first.layers
    ]
    is_linear, takes_ops = first.axis == -1, _takes_ops(fans)
    # A convolution's padding would be shifted too.
    shift_ops = 0 if is_linear and first.shifts_freely else 1 if takes_ops else None
    if found := balance.best(rows, layers, is_linear, int(not first.absorbing), shift_ops):
        for fan in fans:
            _apply(fan, *found)


def _apply(fan: _Fan, scales: Array, shifts: Array | None) -> None:
    def builder(op: Operation) -> Builder:
        assert op.parent is not None
        return Builder(op.parent, op, op.location)

    factors, b, x = 1 / scales, builder(fan.layers[0].op), fan.value
    added = None if shifts is None else -shifts * factors
    for op in fan.absorbing:
        _absorb(builder(op), op, factors, added if fan.shifts_freely and op is fan.absorbing[0] else None, fan.axis)
    if not fan.absorbing:
        x = b.mul(x, b.constant(Blob.of(factors)))
    if added is not None and not fan.shifts_freely:
        x = b.add(x, b.constant(Blob.of(added)))
        b.created[-1].attributes[CENTRES] = UnitAttr()
    for site in fan.layers:
        layer, b = Layer.of(site.op), builder(site.op)
        bias = site.op.bias
        if shifts is not None:
            bias = b.constant(Blob.of(layer.bias_array() + layer.weight.dense() @ shifts))
        set_arguments(site.op, input=x, weight=b.constant(layer.scaled(scales, of_outputs=False)), bias=bias)


def _absorb(b: Builder, op: AtenOp, factors: Array, added: Array | None, axis: int) -> None:
    if op.name in LAYERS:
        layer = Layer.of(op)
        bias = layer.bias_array() * factors + (0 if added is None else added)
        has_bias = layer.bias is not None or added is not None
        weight = b.constant(layer.scaled(factors, of_outputs=True))
        set_arguments(op, weight=weight, bias=b.constant(Blob.of(bias, F32)) if has_bias else None)
    elif name := _constant_of(op):
        constant = data_of(op.argument(name)).array() * factors.reshape(-1, *[1] * (-axis - 1))
        set_arguments(op, **{name: b.constant(Blob.of(constant if added is None else constant + added, F32))})
