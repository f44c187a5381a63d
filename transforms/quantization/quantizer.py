"""Putting quantize and dequantize ops into a float model, as a plan says."""

import math
from collections.abc import Mapping

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...base.errors import CompileError
from ...base.progress import Countdown, Show, silent
from ...dialects import traits
from ...dialects.aten import AtenOp
from ...dialects.constants.blob import Array, Blob
from ...dialects.dtypes import F16, F32
from ...dialects.types import Value, dtype, shape, tensor_type
from ...dialects.xnnpack import QInt8
from ...ir.builder import Builder
from ...ir.liveness import erase_dead
from ...ir.locations import Origin
from ...ir.methods import methods
from ..analysis.quantized_activations import dynamically_rounded, rounded, type_before
from ..analysis.quantized_constants import dequantize_op
from ..analysis.weights import converted
from . import plans, rounding
from .plans import DYNAMIC, FIXED_SCALES, FLOAT, FP16, STATIC, QuantizationPlan
from .ranges import Range, take_ranges
from .rotation import rotated_value
from .sites import Key, Site, fixed_scales_pay, rounded_after, set_arguments, sites
from .weights import Rounded, Rounder, dynamic_scheme

_BIAS_STEPS = 2.0**29


def quantize(
    module: ModuleOp, plan: QuantizationPlan, rounder: Rounder, embeddings: bool = True, show: Show = silent
) -> dict[Key, str]:
    """Gives the scheme that each layer and table got: the nearest to the plan's that it can take."""
    found = sites(module)
    _require_known_layers(plan, found)
    quantizer = _Quantizer(rounder, take_ranges(module))
    wanted = {site.op: (site, scheme_of(plan, site)) for site in found}
    taken = {site.key: FLOAT for site in found}
    for site, scheme in wanted.values():
        if site.is_table and embeddings:
            taken[site.key] = quantizer.table(site, scheme)
    ops = [(each.sym_name.data, op) for each in methods(module) for op in each.walk() if isinstance(op, AtenOp)]
    sizes = {site.op: site.weight.size for site in found if site.weight and not site.is_table}
    countdown = Countdown(show, f"rounding {len(sizes)} layers", sum(sizes.values()))
    for method, op in ops:
        follows_integers = op.has_trait(traits.Int8) and all(map(type_before, op.operands))
        if op in wanted and not wanted[op][0].is_table:
            taken[wanted[op][0].key] = quantizer.layer(*wanted[op])
            countdown.advance(sizes.get(op, 0))
        elif follows_integers and plans.module_scheme(plan, method, Origin.of(op).module) in FIXED_SCALES:
            quantizer.round_result(op)
    erase_dead(list(module.walk()))
    return taken


def scheme_of(plan: QuantizationPlan, site: Site) -> str:
    selected = plans.selected_scheme(plan, site.method, site.path)
    return selected or plan.layers.get(site.method, {}).get(site.name, plan.scheme)


def _require_known_layers(plan: QuantizationPlan, found: list[Site]) -> None:
    known = {site.key for site in found}
    for method, name in ((method, name) for method, layers in plan.layers.items() for name in layers):
        if (method, name) not in known:
            hint = plans.close_to(name, (site.name for site in found if site.method == method))
            raise CompileError(f"the plan names the layer {name!r} of {method}, which this model lacks{hint}")


def _before(op: Operation) -> Builder:
    assert op.parent is not None
    return Builder(op.parent, op, op.location)


class _Quantizer:
    def __init__(self, rounder: Rounder, ranges: Mapping[Value, Range]):
        self.rounder, self.ranges = rounder, ranges
        self._tables: dict[str, Rounded] = {}

    def table(self, site: Site, scheme: str) -> str:
        """8 bits a row under each integer scheme. A linear layer with the same weight shares the result."""
        op, blob, b = site.op, site.weight, _before(site.op)
        if blob is None or scheme == FLOAT or not site.fits(scheme):
            return FLOAT
        if scheme == FP16:
            if blob.dtype is F32:
                table = b.constant(converted(blob, F16))
                rows = b.aten("embedding", tensor_type(shape(op.result), F16), table, op.indices)
                op.result.replace_all_uses_with(b.cast(rows, dtype(op.result)))
            return FP16
        self._tables[blob.digest] = table = self.rounder.table(site)
        set_arguments(op, weight=b.cast(dequantize_op(b, table.weight), dtype(op.weight)))
        return DYNAMIC

    def layer(self, site: Site, scheme: str) -> str:
        op, blob, g, b = site.op, site.weight, site.geometry, _before(site.op)
        if blob is None or scheme == FLOAT or not site.fits(scheme):
            return FLOAT
        if scheme == FP16:
            if blob.dtype is F32:
                set_arguments(op, weight=b.cast(b.constant(converted(blob, F16)), F32))
            return FP16
        if g and g.count > 2:
            return FLOAT
        tied, source = self._tables.get(blob.digest), type_before(op.input) or self._type_of(op.input)
        if (
            scheme in FIXED_SCALES
            and source
            and fixed_scales_pay(site)
            and (target := self._type_of(rounded_after(op.result)[1]))
        ):
            weight = tied or self.rounder.layer(site, scheme, _least_scale(site, source, target))
            x = op.input if type_before(op.input) else rounded(b, op.input, source)
            self.round_result(op)
            scheme = STATIC if tied else scheme
        elif site.is_depthwise:
            return FLOAT  # XNNPACK has no dynamic depthwise convolution, and such a filter is small
        else:
            scheme = DYNAMIC if tied else dynamic_scheme(site, scheme)
            weight = tied or self.rounder.layer(site, scheme)
            x = rotated_value(b, op.input, weight.block) if weight.block else op.input
            x = dynamically_rounded(b, x, 1 + (g.count if g else 0))
        corrected = None if weight.shift is None else weight.bias(site)
        bias = op.bias if corrected is None else b.constant(Blob.of(corrected, F32))
        set_arguments(op, input=x, weight=dequantize_op(b, weight.weight), bias=bias)
        return scheme

    def _type_of(self, value: Value) -> QInt8 | None:
        low, high = self.ranges.get(value, (-math.inf, math.inf))
        return rounding.spanning(low, high) if math.isfinite(high - low) else None

    def round_result(self, op: AtenOp) -> None:
        value, measured = rounded_after(op.result)
        element, last = self._type_of(measured), value.owner
        if element and dtype(value) is F32 and isinstance(last, Operation) and last.parent:
            uses = set(value.uses)
            result = rounded(Builder(last.parent, last.next_op, last.location), value, element)
            value.replace_uses_with_if(result, lambda use: use in uses)


def _least_scale(site: Site, source: QInt8, target: QInt8) -> Array | float:
    """A channel that training has all but switched off needs a coarser scale, or its bias would overflow int32."""
    least, bias = 2.0**-30 * target.data.scale / source.data.scale, site.bias()
    return (
        least if bias is None else np.maximum(np.abs(bias).astype(np.float64) / source.data.scale / _BIAS_STEPS, least)
    )
