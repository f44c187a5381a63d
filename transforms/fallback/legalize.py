"""Ops that stay outside XNNPACK, in the forms for which the runtime has kernels."""

import math

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation

from ...dialects import aten, prim, traits
from ...dialects.aten import AtenOp
from ...dialects.dtypes import BOOL, F32, HALVES, I64
from ...dialects.sizes import may_be_empty, product
from ...dialects.types import Value, dtype, rank, shape, with_shape
from ...ir.liveness import all_ops
from ...ir.refusals import DECLINED, refuse
from ...targets import backends, runtimes
from ..analysis import geometry
from ..analysis.axes import reduced_axes
from ..canonicalize import simplify
from ..decompose.products import matmul_of_vectors
from ..lowering import passes as lowering
from ..lowering.elementwise import per_channel_slope
from ..rewrite import TRAINING, Options, PatternPass, Patterns, Rewriter, matched, with_operands
from . import arithmetic, long_sums, nan, older_runtimes
from .arithmetic import inheriting_reason
from .limits import obstacle, too_large

patterns = Patterns(arithmetic.patterns, long_sums.patterns, nan.patterns, older_runtimes.patterns)


@patterns.on(traits.Convolution)
def convolution_kernel(op: AtenOp, b: Rewriter) -> Value:
    g = geometry.of_convolution(op)
    lists = (g.stride, g.before, g.dilation, g.transposed, g.output_padding, g.groups)
    matched(not isinstance(op, aten.Convolution) or list(op.arguments().values())[3:] != list(lists))
    x = b.with_rank(op.input, g.count + 2)
    x = b.pad(x, {dim + 2: (0, after - before) for dim, (before, after) in enumerate(zip(g.before, g.after))})
    type = with_shape(x, (shape(x)[0], *shape(op.result)[-g.count - 1 :]))
    result = b.aten("convolution", type, x, op.weight, op.bias, *lists)
    return b.reshape(inheriting_reason(op, result), shape(op.result))


@patterns.on("aten.hardswish")
def hardswish_by_its_formula(op: AtenOp, b: Rewriter) -> Value:
    return b.div(b.mul(op.input, b.clamp(b.add(op.input, 3.0), 0, 6)), 6.0)


@patterns.on("aten.linear")
def linear_as_matmul(op: AtenOp, b: Rewriter) -> Value:
    rows = b.reshape(op.input, (product(shape(op.input)[:-1]), shape(op.input)[-1]))
    result = inheriting_reason(op, b.matmul(rows, b.permute(op.weight, (1, 0))))
    return b.affine(b.reshape(result, shape(op.result)), None, op.bias)


patterns.on("aten.matmul")(matmul_of_vectors)


@patterns.on("aten.matmul")
def matmul_kernel(op: AtenOp, b: Rewriter) -> Value:
    """bmm is one of the few optimised kernels."""
    if shape(op.input)[-1] == 0:
        return b.full(shape(op.result), 0, dtype(op.result))
    if may_be_empty(shape(op.input)[-1]):  # the kernel would write nothing
        return inheriting_reason(op, b.matmul(b.pad(op.input, {-1: (0, 1)}), b.pad(op.other, {-2: (0, 1)})))
    *batch, rows, columns = shape(op.result)
    broadcast = (b.expand(x, (*batch, *shape(x)[-2:])) for x in op.operands)
    left, right = (b.reshape(x, (product(batch), *shape(x)[-2:])) for x in broadcast)
    result = b.aten("bmm", with_shape(left, (product(batch), rows, columns)), left, right)
    return b.reshape(inheriting_reason(op, result), shape(op.result))


@patterns.on("aten.amax", "aten.amin")
def extreme_of_no_element(op: AtenOp, b: Rewriter) -> Value:
    """The kernel aborts on that, and the formulas of log_softmax and logsumexp ask for it."""
    empty = [dim for dim in reduced_axes(op) if may_be_empty(shape(op.input)[dim])]
    matched(empty and dtype(op.input).is_float)
    padded = b.pad(op.input, dict.fromkeys(empty, (0, 1)), -math.inf if isinstance(op, aten.Amax) else math.inf)
    return inheriting_reason(op, with_operands(b, op, op.result.type, [padded]))


@patterns.on("aten.prelu")
def prelu_as_where(op: AtenOp, b: Rewriter) -> Value:
    x = op.input
    return b.where(b.compare("gt", x, 0), x, b.mul(x, per_channel_slope(b, op)), dtype(x))


@patterns.on("aten.gather", "aten.scatter.src", "aten.scatter.value", "aten.scatter_add")
def index_as_i64(op: AtenOp, b: Rewriter) -> Value:
    """These kernels take no other index type."""
    matched(dtype(op.index) is not I64)
    return b.aten(type(op), op.result.type, **{**op.arguments(), "index": b.cast(op.index, I64)})


@patterns.on("aten.cumsum")
def cumsum_of_one_number(op: AtenOp, b: Rewriter) -> Value:
    """The kernel rejects rank 0."""
    matched(not rank(op.input))
    return op.input


@patterns.on("aten._local_scalar_dense")
def item_of_half(op: AtenOp, b: Rewriter) -> Value:
    """The kernel reads neither f16 nor bf16."""
    matched(dtype(op.input) in HALVES)
    return b.aten(type(op), op.result.type, b.cast(op.input, F32))


@patterns.on("aten.sign", "aten.abs")
def sign_of_bool(op: AtenOp, b: Rewriter) -> Value:
    """A bool is its own sign and magnitude."""
    matched(dtype(op.input) is BOOL)
    return op.input


def refuse_what_cannot_run(module: ModuleOp, options: Options) -> None:
    oldest, claimants = runtimes.named(options.runtime), list(map(backends.named, options.backends))

    def reason(op: Operation) -> str | None:
        if isinstance(op, prim.Unsupported):
            return op.reason
        if size := too_large(op):  # only where it starts
            return None if any(isinstance(x.owner, Operation) and too_large(x.owner) for x in op.operands) else size
        if backends.claiming(op, claimants) or isinstance(op.parent_op(), prim.Delegate):
            return None
        why = (obstacle(op) if isinstance(op, AtenOp) else None) or oldest.obstacle(op)
        declined = op.attributes.get(DECLINED)
        if not (why and isinstance(declined, StringAttr)):
            return why
        return declined.data if declined.data in (TRAINING, why) else f"{declined.data}, and {why}"

    refuse((op, why) for op in all_ops(module) if (why := reason(op)))


class LegalizeKernels(PatternPass):
    """Rewrites the aten ops that remain into those that have kernels, and refuses the model if some cannot run."""

    name = "legalize-kernels"
    explain = True
    leaves_claimed = True

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        self.sweep(Patterns(simplify.patterns, lowering.patterns, patterns), module, options, merge=True)
        refuse_what_cannot_run(module, options)
