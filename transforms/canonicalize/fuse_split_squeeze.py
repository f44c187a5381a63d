"""A split into unit pieces, each of which is then squeezed."""

import operator

from ...dialects import prim
from ...dialects.aten import AtenOp
from ...dialects.shapes import replaced
from ...dialects.types import Value, axis, members, rank, shape, with_shape
from ..rewrite import PatternPass, Patterns, Rewriter, elements, require

patterns = Patterns()


@patterns.on("aten.split.Tensor", "aten.split_with_sizes")
def fuse_split_and_squeeze(op: AtenOp, b: Rewriter) -> list[Value]:
    """Takes split and split_with_sizes. A piece that nothing uses does not stop it."""
    dim, pieces = axis(op.dim, rank(op.input)), members(op.result.type)
    require(all(shape(piece)[dim] == 1 for piece in pieces), "a piece has a size other than one")
    squeezes = [(index, _squeezed(piece, dim)) for index, piece in elements(op.result)]
    require(len(dict(squeezes)) == len(squeezes), "a piece has a user other than one squeeze")
    type = with_shape(op.input, replaced(shape(op.input), dim))
    fused = b.create(prim.FusedSplitAndSqueeze, [type] * operator.index(shape(op.input)[dim]), op.input, dim)
    for index, squeezed in squeezes:
        b.replace(squeezed, fused.results[index])
    return []


def _squeezed(piece: Value, dim: int) -> Value:
    user = piece.get_user_of_unique_use()
    require(isinstance(user, AtenOp) and user.family == "squeeze", "a piece has a user other than one squeeze")
    assert isinstance(user, AtenOp)
    dims, named = shape(piece), getattr(user, "dim", tuple(range(rank(piece))))
    axes = {axis(each, len(dims)) for each in (named if isinstance(named, tuple) else (named,))}
    require({each for each in axes if dims[each] == 1} == {dim}, "the squeeze is on another axis")
    return user.result


class FuseSplitSqueeze(PatternPass):
    """Turns a split whose pieces are all squeezed on the split axis into one prim.fused_split_and_squeeze."""

    name = "fuse-split-squeeze"
    patterns = patterns
