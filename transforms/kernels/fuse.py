"""Groups ops into kernels.

A block is read backwards. Each op learns from its users in which stages it is needed, and how often each of its
elements is read there. It then joins those stages, or has its result put into memory by a kernel of its own.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Block, Operation, SSAValue, Use

from ...dialects import aten, gen, prim, sizes
from ...dialects.aten import AtenOp
from ...dialects.gen.kernels import DECLINED
from ...dialects.prim.constant import blob_of
from ...dialects.types import Value, is_tensor, numel, rank, shape
from ...ir.builder import Builder
from ...ir.liveness import all_ops, erase_dead
from ...ir.methods import methods
from ...ir.settings import settle
from ...ir.stages import DECOMPOSED
from ..lowering.elementwise import ops_between_integers
from ..rewrite import CompilerPass, Options
from . import kinds
from .coverage import integer_for, sizes_in, whole, why_not, why_not_method
from .kinds import is_elementwise, is_root, is_row_reduction, keeps_rows, tensors_of
from .movement import MOVES, step_in_memory
from .weights import as_stored

FEW_CHANNELS = 4
"""A convolution reads so many from planes as quickly as from pixels."""
_MOST_OPS = 48


class Reads(Enum):
    IN_STEP = auto()
    """Each element once, for one element of the stage's output."""
    ONCE = auto()
    """Each element at most once."""
    PER_ROW = auto()
    """One element for each row of the stage's output."""
    IN_ROW = auto()
    """A row for each row of the stage's output, by a reduction."""
    OFTEN = auto()


@dataclass(eq=False)
class _Stage:
    output: Value
    kernel: list[Operation]
    """The ops of the kernel that it is part of, last first."""
    count: int = 0
    has_root: bool = False
    has_rows: bool = False
    """Whether it reduces rows. Its loops then run along rows, which those of a root do not."""


class _Need(NamedTuple):
    stage: _Stage
    reads: Reads
    way: tuple[Operation, ...] = ()
    """The ops on the way that reorder elements. Needs that agree in this are for the same element."""


@dataclass
class _Planner:
    ops: list[Operation]
    needs: defaultdict[Value, dict[_Need, None]] = field(default_factory=lambda: defaultdict(dict))
    kernels: list[list[Operation]] = field(default_factory=list)

    def plan(self) -> list[list[Operation]]:
        """The ops of each kernel, in order. A move may be in several."""
        taken, epilogues = set(self.ops), _epilogues(self.ops)
        gathered = {op.operands[0] for op in self.ops if _needs_dense_input(op)}
        for op in reversed(self.ops):
            x = op.results[0]
            needs = list(self.needs[x])
            leaves = any(use.operation not in taken for use in x.uses)
            if leaves and isinstance(op, aten.View):  # which is free outside a kernel
                taken.remove(op)
            elif leaves or x in gathered or not _may_join(op, needs, op in epilogues):
                self.kernels.append([])
                needs = [_Need(_Stage(x, self.kernels[-1]), Reads.IN_STEP)]
            for need in needs:
                self._join(op, need)
        return [kernel[::-1] for kernel in reversed(self.kernels)]

    def _join(self, op: Operation, need: _Need) -> None:
        stage = need.stage
        if op not in stage.kernel[-1:]:
            stage.kernel.append(op)
        stage.count += 1
        stage.has_root |= is_root(op)
        stage.has_rows |= is_row_reduction(op)
        for operand in tensors_of(op):
            self.needs[operand][_passed_on(op, operand, need)] = None


def _passed_on(op: Operation, operand: Value, need: _Need) -> _Need:
    """What an op needs of an operand, to meet a need for its result."""
    stage, reads, way = need
    x = op.results[0]
    if isinstance(op, kinds.JOINS):
        return _Need(_Stage(operand, stage.kernel), Reads.IN_STEP)
    if reads is Reads.OFTEN or isinstance(op, kinds.PRODUCTS + kinds.WINDOWS + kinds.LOOKUPS):
        return _Need(stage, Reads.OFTEN)
    if (
        is_row_reduction(op)
        and reads is Reads.PER_ROW
        and numel(x) * sizes.product(shape(operand)[-1:]) == numel(operand)
    ):
        return _Need(stage, Reads.IN_ROW, (op,))
    if is_root(op) or is_row_reduction(op):
        return _Need(stage, Reads.ONCE, (op,))
    if isinstance(op, aten.Permute):
        is_in_step = reads is Reads.IN_STEP and keeps_rows(op, operand)
        return _Need(stage, reads if is_in_step else Reads.ONCE, (*way, op))
    if isinstance(op, aten.SliceTensor | aten.Flip | aten.Tril):
        return _Need(stage, Reads.ONCE, (*way, op))
    if numel(operand) == numel(x):
        return need
    is_column = shape(operand)[-1:] in ((), (1,)) and numel(operand) * shape(x)[-1] == numel(x)
    has_stages_rows = reads is Reads.IN_ROW or (reads is Reads.IN_STEP and not way)
    is_per_row = is_column and has_stages_rows and shape(x)[-1:] == shape(stage.output)[-1:]
    return _Need(stage, Reads.PER_ROW if is_per_row else Reads.OFTEN)


def _may_join(op: Operation, needs: list[_Need], is_epilogue: bool) -> bool:
    if isinstance(op, MOVES):
        return len(needs) <= _MOST_OPS
    if _widens_constant(op) and not any(map(_reads_in_place, op.results[0].uses)):
        return True
    if as_stored(op.results[0]) is not op.results[0] and len(needs) == 1 and _is_right_factor(op.results[0]):
        return True  # as a cache in f16 is
    stage, reads, _ = needs[0]
    if any(each.stage is not stage or each.reads is Reads.OFTEN for each in needs) or stage.count > _MOST_OPS:
        return False
    if isinstance(op, kinds.JOINS):
        return op.results[0] is stage.output
    if isinstance(op, kinds.LOOKUPS) and any(isinstance(each, aten.SliceTensor) for each in needs[0].way):
        return False  # a position out of range must fail the call, even if its row is cut away
    if is_root(op) or is_epilogue:
        return len(needs) == 1 and reads is Reads.IN_STEP and not (stage.has_root or stage.has_rows)
    if is_row_reduction(op):
        return len(needs) == 1 and reads in (Reads.IN_STEP, Reads.PER_ROW) and not stage.has_root
    is_in_rows = all(each.reads is Reads.IN_ROW or each[1:] == (Reads.IN_STEP, ()) for each in needs)
    return len(needs) == 1 or (isinstance(op, kinds.CHEAP) and is_in_rows)


def _widens_constant(op: Operation) -> bool:
    return isinstance(op, aten._ToCopy) and as_stored(op.result) is op.input and blob_of(op.input) is not None


def _is_right_factor(x: Value) -> bool:
    """Whether it is only moved, and then read once by a matrix product, which widens as it goes."""
    if not x.has_one_use():
        return False
    (use,) = x.uses
    if isinstance(use.operation, MOVES):
        return _is_right_factor(use.operation.result)
    return isinstance(use.operation, aten.Matmul) and use.index == 1


def _reads_in_place(use: Use) -> bool:
    """Whether the operand may have to lie in memory, as a product's left factor must."""
    return use.index == 0 and isinstance(use.operation, MOVES + kinds.PRODUCTS)


def _epilogues(ops: list[Operation]) -> set[Operation]:
    """The ops that a root could apply to its results while they are in registers."""
    found: set[Operation] = set()
    open_ends: set[Value] = set()
    for op in ops:
        x = op.results[0]
        if any(each in open_ends for each in op.operands):
            found.add(op)
        if (op in found or is_root(op)) and all(keeps_rows(use.operation, x) for use in x.uses):
            open_ends.add(x)
    return found


def _needs_dense_input(op: Operation) -> bool:
    """Whether a product or window would have to pick its input's elements one by one through the moves before it."""
    if not isinstance(op, kinds.PRODUCTS + kinds.WINDOWS) or not isinstance(op.input.owner, MOVES):
        return False
    step, depth = step_in_memory(op.input, rank(op.input) - 1), shape(op.input)[-1]
    is_few = sizes.largest(depth) <= FEW_CHANNELS and isinstance(op, kinds.PRODUCTS) and step is not None
    is_few = is_few and not isinstance(op, gen.IntegerLayer)  # whose dot product takes neighbours
    return not (step == 1 or depth == 1 or is_few)


def wrap(ops: list[Operation], before: Operation) -> gen.Fused:
    """A kernel of copies of the ops, whose result is that of the last."""
    assert before.parent is not None
    b, block = Builder(before.parent, before, _main(ops).location), Block()
    inputs: list[Value] = []
    inside: dict[Value, Value] = {}
    in_memory = {x for op in ops if not is_elementwise(op) for x in op.operands}

    def take(x: Value) -> None:
        inputs.append(x)
        inside[x] = block.insert_arg(x.type, len(block.args))

    for op in ops:
        for x in op.operands:
            if x in inside:
                continue
            if is_tensor(x) and numel(x) == 1 and blob_of(x) and x not in in_memory:
                assert isinstance(x.owner, prim.Constant)
                block.add_op(x.owner.clone(inside))
            else:
                take(x)
        block.add_op(op.clone(inside))
    block.add_op(prim.Yield.create(operands=[inside[ops[-1].results[0]]]))
    given = sizes_in([each for each in inputs if not is_tensor(each)])
    for symbol in sizes.symbols(*sizes_in(list(inside))):
        if whole(symbol) not in given:
            size = integer_for(symbol, before) if sizes.depends_on_data(whole(symbol)) else b.size(whole(symbol))
            assert isinstance(size, SSAValue)
            take(size)
    return b.insert(gen.Fused.of(inputs, block))


def _main(ops: list[Operation]) -> Operation:
    return next((op for op in ops if is_root(op)), ops[-1])


@dataclass(frozen=True)
class FuseKernels(CompilerPass):
    """Groups each product, window or reduction with its element-wise and moving neighbours, as one kernel."""

    name = "fuse-kernels"

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        DECOMPOSED.advise(module, self.name)
        settle(module, {"kernels": "generated"})  # what it leaves can be compiled in no other way
        for method in methods(module):
            if reason := why_not_method(method, options):
                method.attributes[DECLINED] = StringAttr(reason)
                continue
            erase_dead(all_ops(method))
            for op in ops_between_integers(method):
                op.attributes[DECLINED] = StringAttr("it computes an integer, which a last bit of error would change")
            for block in dict.fromkeys(op.parent for op in all_ops(method)[1:] if op.parent):
                _fuse(block)
            erase_dead(list(filter(_widens_constant, all_ops(method))))


def _fuse(block: Block) -> None:
    ops: list[Operation] = []
    for op in [op for op in block.ops if isinstance(op, kinds.TensorOp) and not isinstance(op, aten.SymSizeInt)]:
        if DECLINED in op.attributes and isinstance(op, AtenOp) and not _widens_constant(op):
            continue
        if reason := why_not(op):
            op.attributes[DECLINED] = StringAttr(reason)
        elif _widens_constant(op):
            op.attributes[DECLINED] = StringAttr("no kernel needs the whole constant widened")
        else:
            ops += [*_own_casts(op), op]
    for kernel in _Planner(ops).plan():
        old = kernel[-1].results[0]
        _replace(old, wrap(kernel, kernel[-1]).result)
    erase_dead(ops)


def _own_casts(op: Operation) -> list[Operation]:
    """Each user widens what it reads of a 16-bit constant. The model's own cast is left to those outside kernels."""
    casts: list[Operation] = []
    for at, x in enumerate(op.operands):
        if isinstance(x.owner, Operation) and _widens_constant(x.owner):
            assert op.parent is not None
            casts.append(Builder(op.parent, op, x.owner.location).insert(x.owner.clone()))
            casts[-1].attributes.pop(DECLINED, None)
            op.operands[at] = casts[-1].results[0]
    return casts


def _replace(old: Value, new: Value) -> None:
    new.name_hint = old.name_hint
    old.replace_all_uses_with(new)
