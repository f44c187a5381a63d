"""The grouped product of a mixture of experts, as one branch for each expert."""

from xdsl.ir import Block

from ...dialects import prim, sizes
from ...dialects.aten import AtenOp
from ...dialects.dtypes import I64
from ...dialects.types import IntType, Value, dtype, is_tensor, shape
from ..rewrite import Patterns, Rewriter, per_sweep

patterns = Patterns()


@per_sweep
def _unused_symbol(b: Rewriter) -> str:
    """A name for a size that depends on data. It lives only inside a branch, so all branches can share it."""
    types = {value.type for op in b.root.walk() for value in op.results}
    dims = [dim for each in types for dim in (shape(each) if is_tensor(each) else [getattr(each, "data", None)])]
    taken = {each.name for each in sizes.symbols(*(dim for dim in dims if isinstance(dim, sizes.Sym)))}
    return next(name for number in range(len(taken) + 1) if (name := f"u{number}") not in taken)


@patterns.on("aten._grouped_mm")
def one_branch_for_each_group(op: AtenOp, b: Rewriter) -> Value:
    """Each expert's weights are packed once, and are not even read unless it has a row. Rows of no group are 0."""
    rows, weights, ends = op.input, op.mat2, b.cast(op.offs, I64)
    (groups,) = sizes.static(shape(ends))
    starts = b.narrow(b.pad(ends, {0: (1, 0)}), 0, 0, groups)
    counts, is_busy = b.sub(ends, starts), b.compare("gt", ends, starts)
    count = sizes.symbol(_unused_symbol(b), 1, sizes.bounds(shape(rows)[0])[1])
    result = b.full(shape(op.result), 0, dtype(op.result))
    for group in range(groups):
        flag = b.narrow(is_busy, 0, group, 1)
        with b.inside(busy := Block()):
            b.aten("_local_scalar_dense", IntType(count), b.narrow(counts, 0, group, 1))
            positions = b.add(b.arange(count), b.narrow(starts, 0, group, 1))
            product = b.matmul(b.index_select(rows, 0, positions), b.select(weights, 0, group))
            updated = b.put_rows(result, 0, positions, product)
        (result,) = b.with_regions(prim.Cond, [flag], {busy: [updated], Block(): [result]})
    return result
