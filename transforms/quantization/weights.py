"""Rounding each weight once, however many layers, methods and trial plans use it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...ir.constants.blob import Array
from ..analysis.quantized_constants import QuantizedConstant
from . import rounding
from .plans import INT4
from .rounding import Moments
from .sites import Site


class Rounded(NamedTuple):
    weight: QuantizedConstant
    shift: Array | None
    """What the rounding takes from each output channel on average, which the bias puts back."""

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
            self._done[key] = Rounded(rounding.per_channel(site.data(), 0), None)
        return self._done[key]

    def layer(self, site: Site, scheme: str, least_scale: Array | float = 0.0) -> Rounded:
        assert site.weight is not None
        key = site.weight.digest, site.scale_axis, site.geometry and site.geometry.groups, takes_groups(site, scheme)
        if key not in self._done:
            self._done[key] = self._rounded(site, scheme, 0.0)
        if (self._done[key].weight.scales.array().reshape(-1) >= least_scale).all():
            return self._done[key]
        return self._rounded(site, scheme, least_scale)

    def _rounded(self, site: Site, scheme: str, least_scale: Array | float) -> Rounded:
        assert site.weight is not None
        data, g, moments = site.data(), site.geometry, self.moments.get(site.weight.digest)
        groups = g.groups if g else 1
        if moments and ((g and g.transposed) or len(moments.mean) != groups * data[0].size):
            moments = None  # they are those of another use of this weight
        if takes_groups(site, scheme):
            weight = rounding.per_group(data, moments)
        else:
            weight = rounding.per_channel(data, site.scale_axis, least_scale, moments)
        if moments is None:
            return Rounded(weight, None)
        lost = (data - weight.real().array()).reshape(groups, len(data) // groups, -1)
        return Rounded(weight, (lost @ moments.mean.reshape(groups, -1, 1)).reshape(-1).astype(np.float32))


def takes_groups(site: Site, scheme: str) -> bool:
    assert site.weight is not None
    return scheme == INT4 and len(site.weight.shape) == 2 and site.weight.shape[1] % rounding.GROUP == 0
