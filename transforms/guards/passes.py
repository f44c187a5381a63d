"""The pass that writes a plan's checks, branches and repairs into the IR."""

from dataclasses import dataclass
from functools import reduce

from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, BlockArgument, Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import aten, prim, xnnpack
from ...dialects.dtypes import BOOL, F32
from ...dialects.prim import checks
from ...dialects.types import Value, dtype, is_tensor, rank, tensor_type
from ...ir.builder import Builder
from ...ir.liveness import all_ops, erase_dead
from ...ir.methods import methods
from ...ir.settings import settle
from ...ir.stages import DECOMPOSED
from ..analysis.intervals import Range
from ..analysis.ranges import PRODUCTS
from ..analysis.weights import is_weight
from ..decompose.attention import softmax_with_zeros_for_hidden_rows
from ..rewrite import CompilerPass, Options
from . import planning, repairs
from .costs import suits_kernels
from .hazards import LARGEST_ANGLE, TINY, Check, Need, is_computed_in_f32


@dataclass(frozen=True)
class GuardSpecialValues(CompilerPass):
    """Repairs or checks each op that may meet a number on which XNNPACK differs from torch, such as NaN."""

    name = "guard-special-values"

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        DECOMPOSED.advise(module, self.name)
        settle(module, {"exact_nonfinite": options.exact_nonfinite})  # a method is guarded only once
        unguarded = [method for method in methods(module) if checks.GUARDED not in method.attributes]
        for method in unguarded:
            _take_members_at_once(method)
        plan = planning.plan(unguarded, options.exact_nonfinite)
        chosen: dict[Value, Value] = {}
        for branch in plan.branches:
            chosen |= _branch(branch, chosen)
        for check in plan.assertions:
            _assert(check, chosen)
        for each, ranges in plan.repairs.items():
            _repair(each, ranges)
        for method in unguarded:
            method.attributes[checks.GUARDED] = UnitAttr()


def _take_members_at_once(method: FuncOp) -> None:
    """A branch yields tensors, so it must not end between a tuple and an op that takes a member out of it."""
    for op in reversed(all_ops(method)):
        if planning.takes_members(op) and isinstance(whole := op.operands[0].owner, Operation):
            op.detach()
            Rewriter.insert_op(op, InsertPoint.after(whole))


def _repair(op: Operation, ranges: list[Range]) -> None:
    if op.parent is None or not is_computed_in_f32(op.results[0]):
        return
    if repaired := repairs.BY_OP[op.name](op, Builder(op.parent, op, op.location), *ranges):
        op.results[0].replace_all_uses_with(repaired)
        erase_dead([op])


def _measure(b: Builder, x: Value, need: Need) -> Value:
    """A number that is below the square of `ORDINARY` only if the need is met."""
    x = b.cast(x, F32)
    if need is Need.NUMBER:
        x = b.clamp(x, 0, 0)
    elif need is Need.SMALL_ANGLE:
        x = b.mul(b.sub(x, b.clamp(x, -LARGEST_ANGLE, LARGEST_ANGLE)), 16 * checks.ORDINARY)
    elif need is Need.NOT_TINY:
        x = b.div(TINY * checks.ORDINARY, x)
    if rank(x) > xnnpack.MAX_RANK:
        return b.unary("abs", b.sum(b.square(x), range(rank(x))))  # with SME, that sum's NaN is -inf
    return b.create(prim.SumOfSquares, [tensor_type((), F32)], x).result


def _passes(b: Builder, every: list[Check], chosen: dict[Value, Value]) -> Value:
    """`chosen` has the result of the branch that took a value's place, if one did."""
    total = reduce(b.add, [_measure(b, chosen.get(x, x), need) for x, need, _ in every])
    return b.aten("lt.Scalar", tensor_type((), BOOL), total, checks.ORDINARY**2)


def _assert(check: Check, chosen: dict[Value, Value]) -> None:
    x, op = check.value, check.op
    if isinstance(x, BlockArgument) and isinstance(x.owner.parent_op(), FuncOp) and op.parent is x.owner:
        b, what = Builder(x.owner, x.owner.first_op, op.location), f"input {x.index}"
    else:
        assert op.parent is not None
        b = Builder(op.parent, op.next_op if x.owner is op else op, op.location)
        what = f"{'the result' if x.owner is op else 'an operand'} of {op.name}"
    remedy = "; compile with exact_nonfinite=True to get results for those" * isinstance(op, aten.AtenOp)
    b.check(_passes(b, [check], chosen), f"{what} {check.need.value}{remedy}")


def _branch(branch: planning.Branch, earlier: dict[Value, Value]) -> dict[Value, Value]:
    assert branch.end is not None and branch.end.parent is not None
    block, inside = branch.end.parent, set(branch.ops)
    b = Builder(block, branch.end, branch.checks[0].op.location)

    def comes_after(user: Operation) -> bool:
        return user not in inside and not isinstance(user, aten.SymSizeInt)

    results = [x for op in branch.ops for x in op.results if any(comes_after(use.operation) for use in x.uses)]
    leaving = [(use.operation, use.index, at) for at, x in enumerate(results) for use in x.uses]
    leaving = [each for each in leaving if comes_after(each[0])]
    if not results:
        return {}
    repeated = [op for op in block.ops if op in inside or op in branch.underflowing]
    on_kernels = (len(inside) == 1 and branch.ops[0].name not in PRODUCTS) or suits_kernels(repeated)
    exact, copies = Block(), {}
    with b.inside(exact):
        for op in repeated:
            _copy(b, op, copies, keeps_subnormals=op in branch.underflowing and not on_kernels)
    yields = {Block(): results, exact: [copies[x] for x in results]}
    chosen = b.with_regions(prim.Cond, [_passes(b, branch.checks, earlier)], yields)
    b.created[-1].attributes[checks.EXACT] = checks.KERNELS if on_kernels else checks.MIXED
    for user, position, at in leaving:
        user.operands[position] = chosen[at]
    return dict(zip(results, chosen))


def _copy(b: Builder, op: Operation, copies: dict[Value, Value], keeps_subnormals: bool = False) -> None:
    """The copy gets weights of its own with the same data, so that later passes see no shared weight."""
    for x in op.operands:
        if x not in copies and is_tensor(x) and isinstance(x.owner, Operation) and is_weight(x):
            _copy(b, x.owner, copies)
    b.location = op.location
    if isinstance(op, aten._Softmax) and checks.OF_ATTENTION in op.attributes:
        copies[op.result] = softmax_with_zeros_for_hidden_rows(b, copies.get(op.input, op.input), op.dim)
    elif isinstance(op, aten.AddTensor) and checks.HIDES_NAN in op.attributes:
        scores, mask = (copies.get(x, x) for x in op.operands)
        copies[op.result] = b.where(b.compare("eq", mask, 0), scores, mask, dtype(op.result))
    elif b.insert(op.clone(copies)) and keeps_subnormals:
        b.created[-1].attributes[checks.KEEPS_SUBNORMALS] = UnitAttr()
