"""Forms that are easier to fuse: numbers in place of rank-0 constants, and chunks with one result a piece."""

import operator

from ...dialects import dtypes, prim
from ...dialects.aten import AtenOp
from ...dialects.prim.constant import known
from ...dialects.types import Value, axis, dtype, members, rank
from ...ir.builder import common_dtype
from ..rewrite import PatternPass, Patterns, Rewriter, matched, producer, require

patterns = Patterns()


@patterns.on("aten.add.Tensor", "aten.sub.Tensor", "aten.mul.Tensor", "aten.div.Tensor", "aten.div.Tensor_mode")
def constant_operand_as_scalar(op: AtenOp, b: Rewriter) -> Value:
    """A tensor that is written anywhere is read through prim.read_state, so a constant here never changes."""
    matched(rank(op.other) == 0)
    copied = producer(op.other, "aten.clone", "aten.alias")  # torch.tensor(2.0) inside forward
    copied = producer(copied and copied.input, "aten.clone") or copied
    blob = known(copied.input if copied else op.other, "the second operand")
    require(blob.dtype.category != dtypes.COMPLEX and blob.dtype is not dtypes.U64, "a Scalar cannot hold the constant")
    number = blob.array().item()
    require(common_dtype(op.input, number) is common_dtype(op.input, op.other), "the result's dtype would change")
    # In half precision a tensor is rounded to the result's type first, and a number is not.
    element = dtype(op.result)
    exact = element not in dtypes.HALVES or blob.array().astype(element.numpy).item() == number
    require(exact, "the constant would no longer be rounded")
    form = op.overload("Scalar_mode" if "rounding_mode" in op.parameters else "Scalar")
    return b.aten(form, op.result.type, **{**op.arguments(), "other": number})


@patterns.on("aten.chunk")
def chunk_with_constant_arguments(op: AtenOp, b: Rewriter) -> list[Value]:
    """The result type already has the number of pieces that torch returns, which may be below `chunks`."""
    chunks, dim = operator.index(op.chunks), axis(op.dim, rank(op.input))
    return list(b.create(prim.ConstantChunk, members(op.result.type), op.input, chunks, dim).results)


class CanonicalizeFuserOps(PatternPass):
    """Turns rank-0 constant operands into Scalar overloads and chunk into prim.constant_chunk, then drops dead code."""

    name = "canonicalize-fuser-ops"
    patterns = patterns
