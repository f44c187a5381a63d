"""Long attention in blocks whose scores stay in cache."""

from typing import NamedTuple

import numpy as np

from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.prim.constant import blob_of
from ...dialects.types import Value, axis, nbytes, rank, shape
from ...ir.stages import DECOMPOSED
from ..analysis.axes import Window
from ..rewrite import PatternPass, Patterns, Rewriter, per_sweep, require, require_f32, with_operands
from ..rewrite.matching import matched, producer, sole_producer
from . import hoist_slices, subviews
from .hoist_slices import narrowed

patterns = Patterns()

_LONG_BYTES, _BLOCK_BYTES = 6 << 20, 2 << 20
_MOST_BLOCKS = 32
_FEWEST_QUERIES = 128
"""Each block of queries packs the keys and values again, which this many rows repay."""
_ON_SCORES = ("aten.add.Tensor", "aten.mul.Tensor", "aten.maximum", "aten.minimum", "aten.tanh")


def _chain(op: AtenOp) -> list[AtenOp]:
    """The ops from the product with the values back to the product with the keys."""
    softmax = matched(sole_producer(op.input, "aten._softmax"))
    matched(axis(softmax.dim, rank(op.input)) == rank(op.input) - 1 and rank(op.other) >= 2)
    chain = [op, softmax]
    while len(chain) == 2 or not isinstance(chain[-1], aten.Matmul):
        scores = [each for each in chain[-1].operands if shape(each) == shape(op.input)]
        earlier = [found for each in scores if (found := sole_producer(each, "aten.matmul", *_ON_SCORES))]
        chain.append(matched(earlier)[0])
    matched(min(map(rank, chain[-1].operands)) >= 2)
    return chain


def _cut(b: Rewriter, chain: list[AtenOp], cut: Window) -> list[AtenOp]:
    """The chain for a slice of the scores."""
    count = rank(chain[0].input)

    def part(x: Value, unless: int | None = None, dim: int = cut.dim) -> Value:
        """An operand's share. One side of a product does not have the axis `unless`."""
        return x if cut.dim - count == unless else narrowed(b, x, cut._replace(dim=dim), count)

    first, *middle, last = reversed(chain)
    made = [scores := b.matmul(part(first.input, -1), part(first.other, -2))]
    for earlier, op in zip((first, *middle), middle):
        operands = [scores if each is earlier.result else part(each) for each in op.operands]
        made.append(scores := with_operands(b, op, scores.type, operands))
    made.append(b.matmul(scores, part(last.other, -2, min(cut.dim, count - 2))))
    return [producer(each, op.name) for each, op in zip(reversed(made), chain)]


def _visible_keys(chain: list[AtenOp], rows: slice) -> int:
    """How many of the first keys some queries can see, going by a constant mask. A causal one hides about half."""
    keys = int(shape(chain[0].input)[-1])
    masks = [blob_of(op.other) for op in chain[2:3] if isinstance(op, aten.AddTensor)]
    if not masks or masks[0] is None or masks[0].shape[-2:] != shape(chain[0].input)[-2:]:
        return keys
    seen = (masks[0].array()[..., rows, :] != -np.inf).reshape(-1, keys).any(0)
    return keys - int(np.argmax(seen[::-1]))


def _pieces(size: int, count: int) -> list[tuple[int, int]]:
    step = -(-size // count)
    return [(start, min(step, size - start)) for start in range(0, size, step)]


class Blocking(NamedTuple):
    """How the scores are cut."""

    head_axis: int
    heads: list[tuple[int, int]]
    queries: list[tuple[int, int]]
    """The start and the length of each piece. A single piece is the whole axis."""
    causal: bool
    """Whether a constant mask hides the last keys from the first queries."""


def _blocking(b: Rewriter, chain: list[AtenOp]) -> Blocking:
    scores = chain[0].input
    *batch, queries, keys = shape(scores)
    if subviews.filled_part(chain[0].other) and batch and isinstance(batch[-1], int):
        return Blocking(len(batch) - 1, _pieces(batch[-1], batch[-1]), [(0, 1)], causal=False)
    wanted = min(-(-nbytes(scores) // _BLOCK_BYTES), _MOST_BLOCKS)
    heads, head_axis = max(((size, dim) for dim, size in enumerate(batch) if isinstance(size, int)), default=(1, 0))
    if not (isinstance(queries, int) and isinstance(keys, int)):
        return Blocking(head_axis, _pieces(heads, min(heads, wanted)), [(0, 1)], causal=False)
    causal = not b.is_exact and _visible_keys(chain, slice(queries // 2)) < keys
    by_queries = max(1, min(4 if causal else wanted // heads, queries // _FEWEST_QUERIES))
    by_heads = min(heads, -(-wanted // by_queries))
    return Blocking(head_axis, _pieces(heads, by_heads), _pieces(queries, by_queries), causal)


@per_sweep
def _blocks(b: Rewriter) -> set[AtenOp]:
    """The products that this sweep has made, which are not cut again."""
    return set()


@patterns.on("aten.matmul")
def attention_in_blocks(op: AtenOp, b: Rewriter) -> Value:
    """softmax(q @ k) @ v by heads and by queries, leaving out the keys that a constant mask hides from a block.

    Over the filled part of a cache it goes head by head, however short, as each head's rows can be read in place.
    """
    matched(producer(op.input, "aten._softmax") and op not in _blocks(b))
    require_f32(op.input)
    chain, query_axis = _chain(op), rank(op.input) - 2
    matched(rank(op.result) == rank(op.input) and shape(op.result)[:-2] == shape(op.input)[:-2])
    require(nbytes(op.input) > _LONG_BYTES or subviews.filled_part(op.other), "the scores fit in cache")
    plan = _blocking(b, chain)
    require(plan.heads[1:] or plan.queries[1:], "it has no axis of fixed size to cut")

    def block(part: list[AtenOp], start: int, length: int) -> Value:
        part = _cut(b, part, Window(query_axis, start, length, 1)) if plan.queries[1:] else part
        if plan.causal:
            part = _cut(b, part, Window(query_axis + 1, 0, _visible_keys(chain, slice(start, start + length)), 1))
        _blocks(b).add(part[0])
        return part[0].result

    results = []
    for start, length in plan.heads:
        part = _cut(b, chain, Window(plan.head_axis, start, length, 1)) if plan.heads[1:] else chain
        results.append(b.cat([block(part, *rows) for rows in plan.queries], -2))
    return b.cat(results, plan.head_axis)


class BlockAttention(PatternPass):
    """Cuts long attention into blocks of heads and queries, and reads the filled part of a KV cache in place."""

    name = "block-attention"
    needs = DECOMPOSED
    patterns = Patterns(subviews.patterns, hoist_slices.patterns, patterns)  # hoisting gives each head its own weights
