"""Ops that torchvision and ExecuTorch's language models register, and integer products."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear, scaled_dot_product_attention

from ...base.errors import require
from .table import expands, static_sizes, while_loop

_EXACT_TERMS = 1024
"""So many products of two int8 numbers add up exactly in f32."""


@expands("torchvision::nms")
def _non_maximum_suppression(boxes: Tensor, scores: Tensor, threshold: float) -> Tensor:
    """Each round keeps the best box that is left, and drops those that overlap it."""
    order = scores.sort(stable=True, descending=True)[1]
    corners = boxes.index_select(0, order).T
    low, high = corners[:2], corners[2:]
    areas = (high - low)[0] * (high - low)[1]
    if boxes.dtype is torch.float32 and np.float32(threshold).item() > threshold:
        threshold = np.nextafter(np.float32(threshold), np.float32(-1)).item()  # torch compares with the double

    def keep_one(_: Tensor, best: Tensor, left: Tensor, kept: Tensor) -> tuple[Tensor, ...]:
        shared = (high.minimum(high.index_select(1, best)) - low.maximum(low.index_select(1, best))).clamp(min=0)
        overlap = shared[0] * shared[1]
        drops = overlap / (areas.index_select(0, best) + areas - overlap) > threshold
        left = torch.where(drops, 0, left).scatter(0, best, 0)
        return *left.max(0, keepdim=True), left, kept.scatter(0, best, True)

    left = torch.ones_like(order, dtype=torch.uint8)
    first = left.any().byte().view(1), order.new_zeros(1)
    *_, kept = while_loop(lambda some, *_: some > 0, keep_one, *first, left, left == 0)
    return order[kept]


@expands("llama::custom_sdpa")
def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    start: int,
    mask: Tensor | None = None,
    dropout: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    """Over a cache that fills as decoding goes on, the op's own kernel is better: it reads only the filled part."""
    require(isinstance(start, int) and not dropout and not (is_causal and mask is not None), "it stays a kernel")
    count = query.shape[1]
    if mask is None:
        key, value = key[:, : start + count], value[:, : start + count]
        mask = torch.arange(start + count) <= torch.arange(start, start + count)[:, None] if is_causal else None
    query, key, value = (each.transpose(1, 2) for each in (query, key, value))
    return scaled_dot_product_attention(query, key, value, mask, scale=scale, enable_gqa=True).transpose(1, 2)


@expands("_int_mm")
def _integer_product(left: Tensor, right: Tensor) -> Tensor:
    """XNNPACK has no product with int32 results, so this sums in f32 for as long as that is exact."""
    (depth,) = static_sizes([left.shape[1]], "its depth")
    starts = range(0, max(depth, 1), _EXACT_TERMS)
    pairs = ((left[:, at : at + _EXACT_TERMS], right.T[:, at : at + _EXACT_TERMS]) for at in starts)
    first, *others = (linear(rows.float(), weight.float()).int() for rows, weight in pairs)
    return sum(others, first)
