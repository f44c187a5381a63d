"""Rounding each weight once, however many layers, methods and trial plans use it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ...dialects.constants.blob import Array, Blob
from ..analysis.quantized_constants import QuantizedConstant
from . import rotation, rounding
from .plans import DYNAMIC, DYNAMIC_7, INT4, ROTATED, STATIC_7
from .rounding import Moments
from .sites import Site, in_parts


class Rounded(NamedTuple):
    weight: QuantizedConstant
    shift: Array | None
    """What the rounding takes from each output channel on average, which the bias puts back."""
    block: int | None = None
    """If the weight is rotated, the width of the blocks. The input must then be rotated too."""

    def bias(self, site: Site) -> Array | None:
        bias = site.bias()
        return bias if self.shift is None else self.shift if bias is None else bias + self.shift


class Rounder:
    def __init__(self, moments: Mapping[str, Moments] | None = None):
        self.moments = moments or {}
        self._done: dict[object, Rounded] = {}

    def table(self, site: Site) -> Rounded:
        """8 bits a row. Each row is looked up by itself, so no error can be passed on."""
        assert site.weight is not None
        if (key := site.weight.digest) not in self._done:
            self._done[key] = Rounded(_by_rows(site.weight, lambda rows: rounding.per_channel(rows, 0)), None)
        return self._done[key]

    def layer(self, site: Site, scheme: str, least_scale: Array | float = 0.0) -> Rounded:
        assert site.weight is not None
        key = site.weight.digest, site.scale_axis, site.geometry and site.geometry.groups, dynamic_scheme(site, scheme)
        if key not in self._done:
            self._done[key] = self._rounded(site, scheme, 0.0)
        if (self._done[key].weight.scales.array().reshape(-1) >= least_scale).all():
            return self._done[key]
        return self._rounded(site, scheme, least_scale)

    def _rounded(self, site: Site, scheme: str, least_scale: Array | float) -> Rounded:
        assert site.weight is not None
        g, moments, kind = site.geometry, self.moments.get(site.weight.digest), dynamic_scheme(site, scheme)
        groups, depth = g.groups if g else 1, site.weight.size // site.weight.shape[0]
        if moments and ((g and g.transposed) or len(moments.mean) != groups * depth):
            moments = None  # they are those of another use of this weight
        block = rotation.block_for(depth) if kind == ROTATED else None
        moments = rotation.rotated_moments(moments, block) if moments and block else moments

        def turned(rows: Array) -> Array:
            return rotation.rotated(rows, block) if block else rows

        def round_rows(rows: Array) -> QuantizedConstant:
            if kind in (DYNAMIC, DYNAMIC_7):
                return rounding.per_channel(rows, site.scale_axis, least_scale, moments, 127 if kind == DYNAMIC else 63)
            return (rounding.per_group if kind == INT4 else rounding.per_row)(rows, moments)

        if moments is None and g is None and np.ndim(least_scale) == 0:
            return Rounded(_by_rows(site.weight, lambda rows: round_rows(turned(rows))), None, block)
        weight = round_rows(data := turned(site.data()))
        if moments is None:
            return Rounded(weight, None, block)
        lost = (data - weight.real().array()).reshape(groups, len(data) // groups, -1)
        return Rounded(weight, (lost @ moments.mean.reshape(groups, -1, 1)).reshape(-1).astype(np.float32), block)


def _by_rows(weight: Blob, round_rows: Callable[[Array], QuantizedConstant]) -> QuantizedConstant:
    values, scales, at = np.empty(weight.shape, np.int8), [], 0
    for part in map(round_rows, in_parts(weight)):
        values[at : (at := at + part.values.shape[0])] = part.values.array()
        scales.append(part.scales.array())
    return rounding.symmetric(values, np.concatenate(scales))


def dynamic_scheme(site: Site, scheme: str) -> str:
    """What a layer gets whose input is rounded on each call: 4 bits if they are asked for and its shape allows them."""
    assert site.weight is not None
    if site.is_depthwise:
        return DYNAMIC  # no kernel is quicker for a narrower filter
    depth = site.weight.shape[1] if len(site.weight.shape) == 2 else 1
    fits = {INT4: depth % rounding.GROUP == 0, ROTATED: rotation.block_for(depth) is not None}
    return scheme if fits.get(scheme) else DYNAMIC_7 if scheme in (STATIC_7, DYNAMIC_7) else DYNAMIC
