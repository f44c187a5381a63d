"""Turning a linear layer's input and its weight by the same orthogonal matrix, which leaves their product as it is.

A Hadamard matrix spreads each outlier evenly over a block of channels. One scale for a whole row of weights then does
about as well as one for each group, and XNNPACK's kernels for that are much the quicker.
"""

import math
from functools import cache, reduce

import numpy as np

from ...dialects.constants.blob import Array, Blob
from ...dialects.dtypes import F32
from ...dialects.types import Value, shape
from ...ir.builder import Builder
from .rounding import Moments, doubted

WIDEST_BLOCK, _NARROWEST_BLOCK = 64, 16
"""A wider block would cost more to turn than it saves, and a narrower one spreads too little."""


def block_for(depth: int) -> int | None:
    block = math.gcd(depth, WIDEST_BLOCK)
    return block if block >= _NARROWEST_BLOCK else None


@cache
def _hadamard(size: int) -> Blob:
    """Symmetric, and its own inverse. As it is one object, the layers on one input come to share their rotation."""
    signs = reduce(np.kron, [np.array([[1, 1], [1, -1]])] * (size.bit_length() - 1))
    return Blob.of(signs / math.sqrt(size), F32)


def rotated(rows: Array, block: int) -> Array:
    return (rows.reshape(-1, block) @ _hadamard(block).array()).reshape(rows.shape)


def rotated_moments(moments: Moments, block: int) -> Moments:
    moments = doubted(moments) if moments.covariance else moments
    covariance = [rotated(rotated(each, block).T, block) for each in moments.covariance]
    return Moments(moments.rows, rotated(moments.mean, block), covariance)


def rotated_value(b: Builder, x: Value, block: int) -> Value:
    blocks = b.split_axis(x, -1, shape(x)[-1] // block, block)
    return b.reshape(b.linear(blocks, b.constant(_hadamard(block))), shape(x))
